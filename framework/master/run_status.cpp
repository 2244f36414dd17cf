#include "master/run_status.hpp"

#include <algorithm>
#include <utility>

#include "master/time_left.hpp"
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

Status status_of(const FarmState& state, const OpenJobs& jobs, Seconds now, Seconds left) {
    const OpenJobs::Tally& tally = jobs.tally();
    Status status{tally.tasks, tally.ended(), tally.failed, now - tally.since, left, {}};
    for (const Worker& worker : state.workers.all()) {
        if (worker.flagged()) status.flagged.push_back(number_of(worker.id));
    }
    return status;
}

Snapshot snapshot_of(const Run& run, Seconds now, Seconds left) {
    const FarmState& state = run.state();
    const OpenJobs& jobs = run.jobs();
    const OpenJobs::Tally all = jobs.all_so_far();
    Snapshot snapshot{all.tasks, all.reused + all.succeeded, all.failed, now};
    if (!jobs.empty()) snapshot.left = left;
    snapshot.skipped = all.skipped;
    snapshot.waits = explain_waits(state, [&](TaskNumber task) { return run.label_of(task); });
    for (const Worker& worker : state.workers.all()) {
        if (worker.contact == Contact::absent) continue;
        WorkerSnapshot& shown = snapshot.workers.emplace_back(
            WorkerSnapshot{worker.id, state.host_of(worker.id).name,
                           activity_of(worker, state.nodes[worker.node]), worker.speed_class});
        if (worker.attempts.empty()) continue;
        const Attempt& attempt = *state.attempts.first_on(worker.id);
        shown.task = attempt.work.tasks.first;
        shown.tasks = attempt.work.tasks.count;
        if (const NumberedJob* const job = jobs.running(shown.task))
            shown.name = job->given_name(shown.task);
        shown.age = now - std::max(attempt.dispatched, worker.last_end);
        if (const auto& report = attempt.report; report && report->total > 0)
            shown.progress = report->share_of_task();
    }
    return snapshot;
}

}  // namespace

void RunStatus::update() {
    constexpr Seconds notable_delay = 0.05;  // the master never means to sleep for more than 0.01
    Recorder& recorder = run_.recorder();
    const FarmState& state = run_.state();
    const Seconds now = recorder.now();
    // While the journal is behind, results are held back at the agents, which is a delay too.
    const Seconds away = recorder.overloaded() ? 0 : now - std::exchange(last_step_, now);
    if (run_.has_job() && away > notable_delay) recorder.append(MasterDelay{now, away});

    const Seconds since = run_.jobs().tally().since;
    if (std::exchange(jobs_since_, since) != since)
        finished_before_ = state.baselines.total_seconds();
    const auto left = [&] {
        return time_left(state, state.baselines.total_seconds() - finished_before_, now - since);
    };

    // Both take time in proportion to the workers, so a large farm gets them less often.
    const Seconds heartbeat = state.settings.timing.heartbeat_period;
    const Seconds status_period = 2.5 * heartbeat;
    if (run_.has_job() && now >= std::max(next_status_, since + status_period)) {
        next_status_ = now + status_period;
        recorder.show(status_of(state, run_.jobs(), now, left()));
    }
    if (now >= next_snapshot_) {
        next_snapshot_ = now + 5 * heartbeat;
        recorder.keep(snapshot_of(run_, now, left()));
    }
}

}  // namespace gruppetto
