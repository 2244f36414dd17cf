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

// For a stream that knows its length. Its first tasks all end at about one time.
Seconds left_by_pace(const Run& run, Seconds elapsed) {
    const OpenJobs::Tally& tally = run.jobs().tally();
    const std::uint64_t unread = run.unread_inputs().value_or(0);
    const std::uint64_t ran = tally.succeeded + tally.failed;
    if (unread == 0 || ran < std::max<std::uint64_t>(run.state().workers.not_lost(), 1))
        return unknown;
    return elapsed * static_cast<double>(tally.tasks - tally.ended() + unread) /
           static_cast<double>(ran);
}

Status status_of(const Run& run, Seconds now, Seconds left) {
    const FarmState& state = run.state();
    const OpenJobs::Tally& tally = run.jobs().tally();
    const std::uint64_t tasks = tally.tasks + run.unread_inputs().value_or(0);
    Status status{tasks, tally.ended(), tally.failed, now - tally.since, left, {}};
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
        if (!run_.is_end_in_sight()) return left_by_pace(run_, now - since);
        return time_left(state, state.baselines.total_seconds() - finished_before_, now - since);
    };

    // Both take time in proportion to the workers, so a large farm gets them less often.
    const Seconds heartbeat = state.settings.timing.heartbeat_period;
    const Seconds status_period = 2.5 * heartbeat;
    if (run_.has_job() && !recorder.is_idle() &&
        now >= std::max(next_status_, since + status_period)) {
        next_status_ = now + status_period;
        recorder.show(status_of(run_, now, left()));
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
