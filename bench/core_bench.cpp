// The cost of the IQR check, and of an event of the master's core, from 100 to 100,000 workers.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/draws.hpp"
#include "core/master_core.hpp"
#include "policies.hpp"
#include "sim/simulation.hpp"

namespace gruppetto {
namespace {

constexpr std::uint32_t workers_per_host = 32;

std::string host_of(std::uint32_t index) {
    return "node" + std::to_string(index / workers_per_host);
}

// Workers report in no order, so the master's caches help as little as in a real run.
std::vector<WorkerId> shuffled_workers(std::int64_t count) {
    std::vector<WorkerId> workers;
    Draws draws{1};
    for (std::uint32_t rank = 1; rank <= count; ++rank) {
        workers.push_back(WorkerId{rank});
        std::swap(workers.back(), workers[draws.below(rank)]);
    }
    return workers;
}

void iqr_check(benchmark::State& state) {
    const std::vector<WorkerId> workers = shuffled_workers(state.range(0));
    Baselines baselines({}, Timing{}.report_period);
    Draws draws{2};
    const auto rate_all = [&] {
        for (const WorkerId worker : workers) {
            const Speed speed{Measure::points, draws.between(90, 110)};
            benchmark::DoNotOptimize(baselines.rate(worker, StepId{}, speed));
        }
    };
    rate_all();
    while (state.KeepRunningBatch(state.range(0))) rate_all();
    state.SetItemsProcessed(state.iterations());
}

// Feeds the master's core what its nodes would say, so that nothing but the core is timed. Each
// period every worker has a report in its node's heartbeat, or ends its task. Tasks take about ten
// periods; one worker in a hundred and one host in fifty are ten times slower. A job is eight tasks
// a worker, and its tail has idle workers, copies and cancellations.
class ScriptedFarm {
public:
    explicit ScriptedFarm(std::int64_t size)
        : core_({.timing = {}, .idempotent = true}, make_policy("iqr")) {
        const auto count = static_cast<std::uint32_t>(size);
        for (std::uint32_t index = 0; index < count; ++index) {
            if (index % workers_per_host == 0) {
                const WorkerRange workers{WorkerId{index + 1},
                                          std::min(workers_per_host, count - index)};
                nodes_.push_back(core_.enrol(now_, host_of(index), workers));
                std::swap(nodes_.back(), nodes_[draws_.below(nodes_.size())]);
            }
            const bool slow = index % 100 == 50 || index / workers_per_host % 50 == 49;
            workers_.push_back({.speed = slow ? 0.1 : 1});
            core_.receive(now_, WorkerId{index + 1}, Availability{true});
        }
    }

    void run_job() {
        const TaskRange tasks{next_task_, 8 * workers_.size()};
        next_task_ = tasks.end();
        core_.submit(now_, {Work{.tasks = tasks}});
        carry_out_orders();
        while (!core_.state().all_answered() || !core_.state().attempts.all().empty()) run_period();
    }

    std::int64_t events = 0;  // heartbeats, reports, ends and ticks
    std::int64_t copies = 0;

private:
    struct ScriptedWorker {
        double speed = 1;
        AttemptId attempt{};
        TaskNumber task = 0;
        Seconds start = 0;
        bool cancelled = false;
    };

    void run_period() {
        for (const NodeId node : nodes_) {
            now_ += Timing{}.heartbeat_period / static_cast<double>(nodes_.size());
            heartbeat_.stamp = now_;
            heartbeat_.reports.clear();
            for (const WorkerId id : core_.state().nodes[node].workers) tell_of_task(id);
            ++events;
            core_.receive(now_, node, heartbeat_);
            carry_out_orders();
        }
        ++events;
        core_.tick(now_);
        carry_out_orders();
    }

    void tell_of_task(WorkerId id) {
        ScriptedWorker& worker = workers_[number_of(id) - 1];
        if (worker.attempt == AttemptId::none) return;
        ++events;
        const Seconds age = now_ - worker.start;
        const double total = 75 + static_cast<double>(seed_of(worker.task) % 50);
        const double done = 100 * worker.speed * age;
        if (done < total && !worker.cancelled) {
            const Speed speed{Measure::points, worker.speed * draws_.between(95, 105)};
            return heartbeat_.reports.push_back(
                {id, {worker.attempt, age, done, total, true, 0, 0.01, 0, age, {}, speed}});
        }
        const Ending ending = worker.cancelled ? Ending::stopped : Ending::succeeded;
        const AttemptId attempt = std::exchange(worker.attempt, AttemptId::none);
        core_.receive(now_, id,
                      Ended{attempt, {worker.task, 1}, ending, worker.start, now_, age, 0.01, {}});
        carry_out_orders();
    }

    void carry_out_orders() {
        for (const Order& order : core_.orders()) {
            if (const auto* decision = std::get_if<Decision>(&order))
                copies += decision->action == Action::copy ? 1 : 0;
            const auto* tell = std::get_if<Tell>(&order);
            if (tell == nullptr) continue;
            ScriptedWorker& worker = workers_[number_of(tell->worker) - 1];
            if (const auto* assign = std::get_if<Assign>(&tell->message)) {
                worker = {worker.speed, assign->attempt, assign->tasks.first, now_};
            } else {
                worker.cancelled = true;
            }
        }
        core_.orders().clear();
    }

    MasterCore core_;
    Draws draws_{3};
    std::vector<NodeId> nodes_;  // in the order in which they speak
    std::vector<ScriptedWorker> workers_;
    Heartbeat heartbeat_;
    Seconds now_ = 0;
    TaskNumber next_task_ = 1;
};

void count_events(benchmark::State& state, std::int64_t events) {
    using benchmark::Counter;
    state.counters["events"] = {static_cast<double>(events), Counter::kIsRate};
    state.counters["per_event"] = {static_cast<double>(events),
                                   Counter::kIsRate | Counter::kInvert};
}

void master_core_with_iqr(benchmark::State& state) {
    ScriptedFarm farm(state.range(0));
    while (state.KeepRunning()) farm.run_job();
    count_events(state, farm.events);
    state.counters["copies_per_job"] = {static_cast<double>(farm.copies),
                                        benchmark::Counter::kAvgIterations};
}

// Nodes' cores, runners and the agenda included, at no more than 2,000 reports a second.
void whole_simulation(benchmark::State& state) {
    const auto size = static_cast<std::uint32_t>(state.range(0));
    sim::Scenario scenario;
    Timing& timing = scenario.settings.timing;
    timing.report_period = std::max(timing.report_period, size / 2000.0);
    timing.scale_to(size / workers_per_host, size);
    scenario.nodes.assign(size / workers_per_host, {.workers = workers_per_host});
    scenario.settings.idempotent = true;
    for (std::uint32_t index = 0; index < size; ++index) {
        scenario.workers.push_back({.host = host_of(index), .speed = index % 100 == 50 ? 0.1 : 1});
    }
    scenario.jobs = {{Work{.tasks = {1, std::uint64_t{100} * size}}}};
    scenario.behaviour = [](const sim::Execution& execution) {
        const Seconds work = Draws{execution.task}.between(15, 45);
        return sim::Behaviour{.work = work, .points = work};
    };
    sim::Observer nobody;
    std::uint64_t events = 0;
    while (state.KeepRunning()) events += sim::simulate(scenario, nobody).events;
    count_events(state, static_cast<std::int64_t>(events));
}

BENCHMARK(iqr_check)->RangeMultiplier(10)->Range(100, 100'000);
BENCHMARK(master_core_with_iqr)
    ->RangeMultiplier(10)
    ->Range(100, 100'000)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(whole_simulation)->Arg(100)->Arg(10'000)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace gruppetto
