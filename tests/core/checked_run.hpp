// A simulated run under the invariants, with its record kept for a test's questions.
#pragma once

#include <fmt/format.h>

#include <set>

#include "invariants.hpp"
#include "sim/simulation.hpp"

namespace gruppetto::sim {

inline Behaviour reporting(Seconds work) {
    return {.work = work, .points = 100 * work};
}

inline Behaviour silent(Seconds work) {
    return {.work = work};
}

// Equal idempotent tasks on equal workers of one host.
inline Scenario farm_of(std::size_t workers, std::uint64_t tasks,
                        const Behaviour& each = reporting(1)) {
    Scenario scenario;
    scenario.settings.idempotent = true;
    scenario.workers.resize(workers);
    scenario.jobs = {{Work{.tasks = {1, tasks}}}};
    scenario.behaviour = [each](const Execution&) { return each; };
    scenario.horizon = 2000;
    return scenario;
}

// Workers go to the hosts "node1", "node2", ... in order of their numbers.
inline void spread_over_hosts(Scenario& scenario, std::size_t per_host) {
    for (std::size_t index = 0; index < scenario.workers.size(); ++index) {
        scenario.workers[index].host = fmt::format("node{}", index / per_host + 1);
    }
}

using WorkerNumbers = std::set<std::uint32_t>;

class CheckedRun : private Invariants {
public:
    explicit CheckedRun(const Scenario& scenario) : Invariants(scenario) {
        result = simulate(scenario, *this);
    }

    std::vector<Decision> decided(Action action) const {
        return select(decisions, [&](const Decision& one) { return one.action == action; });
    }
    WorkerNumbers workers_with(Action action) const {
        WorkerNumbers workers;
        for (const Decision& decision : decided(action)) workers.insert(number_of(decision.worker));
        return workers;
    }
    // In the order of their recording.
    std::vector<AttemptFact> attempts_of(TaskNumber task) const {
        return select(attempts, [&](const AttemptFact& one) { return one.tasks.contains(task); });
    }
    std::uint64_t tasks_with(Outcome outcome) const {
        std::uint64_t tasks = 0;
        for (const AttemptFact& one : attempts) {
            if (one.outcome == outcome) tasks += one.tasks.count;
        }
        return tasks;
    }
    std::uint64_t results() const { return tasks_with(Outcome::succeeded); }

    RunResult result;
    std::vector<AttemptFact> attempts;
    std::vector<Decision> decisions;
    std::vector<Assign> assignments;
    std::vector<AttemptId> adoptions;
    std::vector<Execution> executions;

private:
    template <class Fact, class Wanted>
    static std::vector<Fact> select(std::vector<Fact> facts, Wanted wanted) {
        std::erase_if(facts, [&](const Fact& fact) { return !wanted(fact); });
        return facts;
    }

    void sent(WorkerId worker, const ToWorker& message) override {
        Invariants::sent(worker, message);
        if (const auto* assign = std::get_if<Assign>(&message)) assignments.push_back(*assign);
    }
    void adopted(const Adopt& order) override {
        adoptions.insert(adoptions.end(), order.attempts.begin(), order.attempts.end());
    }

    void execution_started(const Execution& execution) override {
        Invariants::execution_started(execution);
        executions.push_back(execution);
    }

    void attempt_recorded(const AttemptFact& attempt) override {
        Invariants::attempt_recorded(attempt);
        attempts.push_back(attempt);
    }
    void decision_recorded(const Decision& decision) override {
        Invariants::decision_recorded(decision);
        decisions.push_back(decision);
    }
};

}  // namespace gruppetto::sim
