#include "master/run_snapshot.hpp"

#include <algorithm>
#include <cmath>

#include "master/waits.hpp"

namespace gruppetto {
namespace {

const char* activity_of(const Worker& worker, const Node& node) {
    if (node.phase == RunPhase::closed) return "left";
    if (worker.contact == Contact::lost) return "lost";
    if (worker.contact == Contact::silent) return "silent";
    if (!worker.attempts.empty()) return "busy";
    if (worker.on_trial || worker.is(HoldOut::bench)) return "benched";
    return worker.ready ? "idle" : "starting";
}

void add_workers(Snapshot& snapshot, const Run& run, Seconds now) {
    const FarmState& state = run.state();
    for (const Worker& worker : state.workers.all()) {
        if (worker.contact == Contact::absent) continue;
        WorkerSnapshot& shown = snapshot.workers.emplace_back(
            WorkerSnapshot{worker.id, state.host_of(worker.id).name,
                           activity_of(worker, state.nodes[worker.node]), worker.speed_class});
        if (worker.flagged()) shown.speed_class = SpeedClass::low;
        if (worker.attempts.empty()) continue;
        const Attempt& attempt = *state.attempts.first_on(worker.id);
        shown.task = attempt.work.tasks.first;
        shown.tasks = attempt.work.tasks.count;
        if (const NumberedJob* const job = run.jobs().running(shown.task))
            shown.name = job->given_name(shown.task);
        shown.age = now - std::max(attempt.dispatched, worker.last_end);
        if (const auto& report = attempt.report; report && report->total > 0)
            shown.progress = report->share_of_task();
    }
}

void name_oldest_commands(Snapshot& snapshot, const OpenJobs& jobs) {
    constexpr std::size_t longest = 200;
    for (const std::size_t index : oldest_tasks_in(snapshot)) {
        WorkerSnapshot& worker = snapshot.workers[index];
        if (const NumberedJob* const job = jobs.running(worker.task))
            worker.command = job->name(job->position_of(worker.task)).substr(0, longest);
    }
}

void add_steps(Snapshot& snapshot, const Run& run) {
    struct Running {
        std::uint64_t tasks = 0;
        Seconds done = 0;  // of a usual task's time, in all
        Seconds longest_left = 0;
        double width = 1;
    };
    const FarmState& state = run.state();
    std::map<StepId, Running> running;
    for (const auto& [step, queue] : state.backlog.queues()) {
        if (!queue.ranges.empty()) running[step].width = state.width_of(queue.ranges.front());
    }
    for (const Worker& worker : state.workers.all()) {
        const Attempt* const attempt = state.attempts.first_on(worker.id);
        if (attempt == nullptr || !attempt->is_live() ||
            (attempt->copy && state.attempts.is_racing(*attempt)))
            continue;
        Running& step = running[attempt->work.step];
        const Seconds usual = state.baselines.mean_seconds(attempt->work.step, unknown);
        const Seconds done = std::min(attempt->report ? attempt->report->age : 0, usual);
        step = {step.tasks + 1, step.done + done, std::max(step.longest_left, usual - done),
                state.width_of(attempt->work)};
    }
    const double cpus = std::max(state.cpus_in_service(), 1.0);
    for (const auto& [id, count] : run.jobs().steps()) {
        if (count.tasks == 0) continue;
        const Running& now = running[id];
        StepSnapshot& step = snapshot.steps.emplace_back(
            StepSnapshot{run.jobs().name_of(id), count.tasks, count.succeeded, count.failed,
                         count.unwanted, now.tasks});
        const auto open = static_cast<double>(step.unfinished());
        const Seconds work = open * state.baselines.mean_seconds(id, unknown) - now.done;
        step.left =
            open == 0 ? 0
                      : std::max(work / std::clamp(cpus / now.width, 1.0, open), now.longest_left);
        if (!run.is_end_in_sight()) step.left = unknown;
    }
}

}  // namespace

Snapshot snapshot_of(const Run& run, Seconds now, Seconds left) {
    const FarmState& state = run.state();
    const OpenJobs::Tally all = run.jobs().all_so_far();
    Snapshot snapshot{all.tasks + run.unread_inputs().value_or(0), all.reused + all.succeeded,
                      all.failed, now};
    if (run.has_job()) snapshot.left = left;
    snapshot.skipped = all.skipped;
    snapshot.cancelled = all.cancelled;
    snapshot.is_open = run.waits_for_tasks();
    snapshot.waits = explain_waits(state, [&](TaskNumber task) { return run.label_of(task); });
    add_workers(snapshot, run, now);
    name_oldest_commands(snapshot, run.jobs());
    add_steps(snapshot, run);
    for (const Host& host : state.nodes.hosts())
        snapshot.hosts.push_back({host.name, host.load.cpu_use, host.load.memory_use});
    snapshot.capacities = state.pools.capacities(state.workers);
    snapshot.failures = run.recorder().latest_failures();
    snapshot.decisions = run.recorder().latest_decisions();
    return snapshot;
}

}  // namespace gruppetto
