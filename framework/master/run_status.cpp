#include "master/run_status.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "master/run_snapshot.hpp"
#include "master/time_left.hpp"

namespace gruppetto {
namespace {

std::vector<std::string> slurm_jobs_at_work(const Roster& roster) {
    std::set<std::string> jobs;
    if (const char* const own = std::getenv("SLURM_JOB_ID")) jobs.insert(own);
    for (const Roster::Member& member : roster.members()) {
        if (member.hello && !member.has_left) jobs.insert(member.hello->node.slurm_job);
    }
    jobs.erase("");
    return {jobs.begin(), jobs.end()};
}

Status status_of(const FarmState& state, const OpenJobs& jobs, Seconds now, Seconds left) {
    const OpenJobs::Tally& tally = jobs.tally();
    Status status{tally.tasks, tally.ended(), tally.failed, now - tally.since, left, {}};
    for (const Worker& worker : state.workers.all()) {
        if (worker.flagged()) status.flagged.push_back(number_of(worker.id));
    }
    return status;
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
    if (run_.has_job() && !recorder.is_idle() &&
        now >= std::max(next_status_, since + status_period)) {
        next_status_ = now + status_period;
        recorder.show(status_of(state, run_.jobs(), now, left()));
    }
    constexpr Seconds idle_period = 20;
    if (now >= last_snapshot_ + (recorder.is_idle() ? idle_period : 5 * heartbeat)) {
        last_snapshot_ = now;
        Snapshot snapshot = snapshot_of(run_, now, left());
        snapshot.slurm_jobs = slurm_jobs_at_work(roster_);
        recorder.keep(std::move(snapshot));
    }
}

}  // namespace gruppetto
