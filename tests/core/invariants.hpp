// What must hold after every event of every run. A breach throws.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "graph_invariants.hpp"
#include "journalled_run.hpp"

namespace gruppetto::sim {

class Invariants : public JournalledRun {
public:
    explicit Invariants(const Scenario& scenario)
        : JournalledRun(scenario),
          settings_(scenario.settings),
          table_(scenario.table),
          graph_(scenario),
          tasks_(last_task_of(scenario) + 1) {}

    void session_started(const MasterCore& core) override {
        JournalledRun::session_started(core);
        state_ = &core.state();
        for (Task& task : tasks_)
            task = {.has_result = task.has_result,
                    .failures = is_requeued() ? task.failures : 0,
                    .losses = task.losses,
                    .strays_until = task.strays_until};
        open_ = {};
        for (TaskNumber task = 1; task < tasks_.size(); ++task) {
            if (tasks_[task].has_result) graph_.committed(task);
        }
    }

    void master_replaced(const MasterCore& core) override {
        const std::vector<Task> before = tasks_;
        session_started(core);
        for (std::size_t task = 0; task < tasks_.size(); ++task) {
            tasks_[task].executions = before[task].executions;
            tasks_[task].computed = before[task].computed;
            tasks_[task].hosts = before[task].hosts;
        }
    }

    void cancelled(TaskNumber task) override {
        JournalledRun::cancelled(task);
        tasks_[task].cancelled = true;
        set_open(task, false);
    }

    bool failure_stands(TaskNumber task) override {
        return !tasks_[task].has_result && !is_left_to_do(task);
    }
    void committed(TaskNumber task) override { graph_.committed(task); }
    void skipped(TaskNumber task, bool is_skipped) override {
        require(graph_.has_parent_without_result(task),
                "a task is skipped though its parents have succeeded");
        tasks_[task].skipped = is_skipped;
    }

    void submitted(const std::vector<Work>& job) override {
        if (!table_) released(job);
    }

    void released(const std::vector<Work>& job) override {
        for (const Work& work : job) {
            for (TaskNumber task = work.tasks.first; task < work.tasks.end(); ++task) {
                require(!tasks_[task].has_result, "a task with a result is submitted again");
                set_open(task, true);
            }
        }
    }

    void sent(WorkerId worker, const ToWorker& message) override {
        const auto* assign = std::get_if<Assign>(&message);
        if (assign == nullptr) return;
        require(state_->starts_tasks(), "work is handed out while draining");
        const Worker& target = state_->workers[worker];
        require(target.contact == Contact::heard && !target.is(HoldOut::bench),
                "work goes to a silent or benched worker");
        require(state_->nodes[target.node].phase == RunPhase::running,
                "work goes to a node that is leaving");
        for (TaskNumber task = assign->tasks.first; task < assign->tasks.end(); ++task) {
            require(!tasks_[task].has_result, "a task with a result is handed out");
            require(!tasks_[task].cancelled, "a cancelled task is handed out");
        }
    }

    void attempt_recorded(const AttemptFact& attempt) override {
        JournalledRun::attempt_recorded(attempt);
        require(attempt.dispatched <= attempt.start && attempt.start <= attempt.end,
                "an attempt's times are out of order");
        for (TaskNumber number = attempt.tasks.first; number < attempt.tasks.end(); ++number) {
            Task& task = tasks_[number];
            if (attempt.outcome == Outcome::succeeded) {
                require(!task.has_result, "a task has two results");
                require(task.computed, "a result was never computed");
                task.has_result = true;
            }
            if (attempt.has_failed()) ++task.failures;
            if (attempt.outcome == Outcome::lost) ++task.losses;
            require(!task.cancelled || !attempt.is_final(), "a cancelled task gets a result");
            if (attempt.failed_for_good && attempt.outcome == Outcome::lost) {
                require(task.losses >= losses_to_fail, "a task fails for too few losses");
                ++task.failures;
            } else if (attempt.failed_for_good) {
                require(!task.has_result, "a task fails after its result");
                require(task.failures > terms_of(number).retries, "a task fails with retries left");
            }
            if (attempt.is_final()) set_open(number, false);
        }
    }

    void decision_recorded(const Decision& decision) override {
        JournalledRun::decision_recorded(decision);
        if (decision.action == Action::leave)
            require(state_->workers[decision.worker].attempts.empty(),
                    "a worker leaves with an attempt");
        if (decision.action != Action::copy && decision.action != Action::rerun) return;
        require(terms_of(decision.task).idempotent, "a task that is not idempotent is copied");
        require(decision.target != decision.worker, "a copy goes to the same worker");
        const Worker& target = state_->workers[decision.target];
        const Attempt* const original = state_->attempts.first_on(decision.worker);
        const bool may_hang = original != nullptr && original->overdue;
        require(!target.flagged() || (target.slow_in_probe && may_hang),
                "a copy goes to a flagged worker");
    }

    void execution_started(const Execution& execution) override {
        graph_.started(execution);
        if (execution.grant.only_hosts) {
            tasks_[execution.task].hosts.insert(execution.attempt);
            return;
        }
        const bool idempotent = terms_of(execution.task).idempotent;
        const std::set<AttemptId>& hosts = tasks_[execution.task].hosts;
        // A gang's lead has the lowest id, but its hosts may start first.
        const bool overlaps = tasks_[execution.task].executions++ > 0 ||
                              (!hosts.empty() && *hosts.begin() < execution.attempt);
        require(idempotent || !overlaps, "a task that is not idempotent overlaps itself");
        require(idempotent || execution.start >= tasks_[execution.task].strays_until,
                "a task that is not idempotent overlaps an earlier session's attempt");
        require(folders_in_use_.emplace(execution.task, execution.folder).second,
                "two attempts work in one folder");
    }

    void execution_ended(const Execution& execution, Ending ending) override {
        Task& task = tasks_[execution.task];
        graph_.ended(execution);
        task.hosts.erase(execution.attempt);
        if (execution.grant.only_hosts) return;
        --task.executions;
        folders_in_use_.erase({execution.task, execution.folder});
        if (ending == Ending::succeeded) task.computed = true;
    }

    void execution_strays(const Execution& execution, Seconds until) override {
        tasks_[execution.task].strays_until = until;
    }

    void paused(Seconds length) override {
        for (Task& task : tasks_) task.strays_until -= length;
    }

    void after_master_event() override {
        check_every_open_task_is_held_once();
        check_workers();
        check_lists_of_attempts();
    }

    bool every_task_is_settled() const {
        return std::all_of(tasks_.begin() + 1, tasks_.end(), [](const Task& task) {
            return task.has_result || task.failed() || task.cancelled || task.skipped;
        });
    }

private:
    struct Task {
        bool has_result = false;
        bool open = false;
        std::uint32_t failures = 0;  // in this session
        int executions = 0;
        bool computed = false;
        bool cancelled = false;
        std::uint32_t losses = 0;
        Seconds strays_until = 0;
        bool skipped = false;
        std::set<AttemptId> hosts{};  // that run ranks of it

        bool failed() const { return !open && failures > 0; }
    };

    // A set of tasks, reduced to sums so that a range costs as little as one task.
    struct Checksum {
        std::uint64_t count = 0;
        std::uint64_t squares = 0;

        static std::uint64_t squares_below(TaskNumber end) {
            return (end - 1) * end * (2 * end - 1) / 6;
        }
        void add(TaskRange tasks, std::int64_t sign = 1) {
            const auto factor = static_cast<std::uint64_t>(sign);
            count += factor * tasks.count;
            squares += factor * (squares_below(tasks.end()) - squares_below(tasks.first));
        }
        bool operator==(const Checksum&) const = default;
    };

    static void require(bool holds, const char* breach) {
        if (!holds) throw std::logic_error(breach);
    }

    Terms terms_of(TaskNumber task) const {
        return table_ ? *table_->terms_of(static_cast<Position>(task - 1))
                      : Terms{.idempotent = settings_.idempotent, .retries = settings_.retries};
    }

    void set_open(TaskNumber task, bool open) {
        if (tasks_[task].open != open) open_.add({task, 1}, open ? 1 : -1);
        tasks_[task].open = open;
    }

    void check_every_open_task_is_held_once() const {
        Checksum held;
        const auto hold = [&](const Work& work) {
            if (state_->backlog.is_cancelled(work)) return;
            const Task& first = tasks_[work.tasks.first];
            require(!first.has_result, "a task with a result is still wanted");
            // A failure may be taken back, when its worker is under suspicion.
            if (!first.failed()) held.add(work.tasks);
        };
        const Backlog& backlog = state_->backlog;
        std::uint64_t queued = 0;
        for (const auto& [step, queue] : backlog.queues()) {
            for (const Work& work : queue.ranges) {
                require(work.step == step, "work waits in the queue of another step");
                queued += work.tasks.count;
                hold(work);
            }
        }
        require(queued == backlog.queued_tasks(), "the count of queued tasks is wrong");
        for (const Work& work : backlog.retries()) hold(work);
        for (const auto& [task, work] : backlog.withheld()) hold(work);
        for (const auto& [step, postponed] : backlog.postponed()) {
            for (const Work& work : postponed) hold(work);
        }
        std::size_t live = 0;
        for (const auto& [id, attempt] : state_->attempts.all()) {
            if (!attempt.is_live()) continue;
            ++live;
            const auto race = state_->attempts.race_of(attempt.task());
            if (race.empty() || race.front() == id) hold(attempt.work);
        }
        require(held == open_, "a task is lost, or held twice");
        require(live == state_->attempts.live(), "the count of live attempts is wrong");
    }

    void check_workers() const {
        std::size_t idle = 0;
        std::size_t usable = 0;
        std::size_t attempts = 0;
        for (const Worker& worker : state_->workers.all()) {
            attempts += worker.attempts.size();
            usable += worker.usable() ? 1U : 0U;
            idle += worker.usable() && worker.attempts.empty() ? 1U : 0U;
        }
        require(attempts == state_->attempts.all().size(), "an attempt has no worker");
        require(idle == state_->workers.idle().size() && usable == state_->workers.usable(),
                "the list of idle workers is out of date");
        // In a graph or with shapes, a task may wait for room, or for a faster worker.
        require(table_ || state_->uses_packer() || !state_->starts_tasks() ||
                    state_->awaits_probes || idle == 0 || !state_->backlog.has_queued(),
                "a worker idles while tasks are queued");
    }

    void check_lists_of_attempts() const {
        const Attempts& attempts = state_->attempts;
        for (const auto* list :
             {&attempts.stragglers(), &attempts.awaiting_copy(), &attempts.last_chances()}) {
            for (const AttemptId id : *list)
                require(attempts.find(id) != nullptr, "a closed attempt is still listed");
        }
        for (const auto& [id, move] : attempts.moves()) {
            require(attempts.find(id) != nullptr && attempts[id].is_halting(),
                    "an attempt is to move, but does not halt");
        }
    }

    FarmSettings settings_;
    std::shared_ptr<const TaskTable> table_;
    GraphInvariants graph_;
    const FarmState* state_ = nullptr;
    std::vector<Task> tasks_;
    Checksum open_;
    std::set<std::pair<TaskNumber, FolderOwner>> folders_in_use_;
};

}  // namespace gruppetto::sim
