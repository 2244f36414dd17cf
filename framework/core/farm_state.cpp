#include "core/farm_state.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {

FarmState::FarmState(const FarmSettings& farm, const OutlierSettings& outliers)
    : settings(farm),
      nodes(farm.timing),
      backlog(losses, [this](const Work& work) { return has_time_for(work); }),
      baselines(outliers, farm.timing.report_period) {}

Seconds FarmState::typical_seconds(const Work& work) const {
    const Seconds measured = baselines.typical_seconds(work.step, work.size);
    return std::isnan(measured) ? work.expected_seconds : measured;
}

Seconds FarmState::latest_end_of(const Work& work, const Worker& worker) const {
    Seconds seconds = planned_seconds(work);
    if (!work.time_is_declared && !(work.size > 0))
        seconds = std::fmax(seconds, baselines.longest_seconds(work.step));
    return now + seconds / worker.known_speed();
}

double FarmState::cpus_of(const Worker& worker) const {
    if (!pools.is_packing()) return 1;
    const Pool& pool = pools[worker.pool];
    return static_cast<double>(pool.whole.cpus()) / static_cast<double>(pool.workers.size());
}

double FarmState::cpus_in_service() const {
    double cpus = 0;
    for (const Worker& worker : workers.all()) cpus += worker.usable() ? cpus_of(worker) : 0;
    return cpus;
}

bool FarmState::can_move(const Attempt& attempt) const {
    return attempt.report && attempt.report->checkpoints && attempt.is_live() &&
           !attempt.is_halting() && workers[attempt.worker].contact == Contact::heard &&
           !attempts.is_racing(attempt);
}

bool FarmState::ends_by(Seconds end, const Work& work, double speed) const {
    if (end == never) return true;
    if (work.restarts() || checkpoints.are_made_by(work.step)) return now < end;
    Seconds typical = planned_seconds(work);
    if (work.long_shot && !work.time_is_declared)
        typical = std::fmin(typical, baselines.seconds_of_largest(work.step));
    return std::isnan(typical) || now + typical / speed <= end;
}

bool FarmState::is_stale(Seconds evidence_at, StepId step) const {
    constexpr double typical_tasks_to_expiry = 10;
    constexpr double losses_to_expiry = 3;  // in units of Timing::lost_after
    return now - evidence_at > std::fmax(losses_to_expiry * settings.timing.lost_after,
                                         typical_tasks_to_expiry * baselines.typical_seconds(step));
}

WorkerId FarmState::backup_target(const Attempt& attempt,
                                  const std::function<bool(const Worker&)>& suits) const {
    constexpr int most_tried = 512;  // more workers than a host holds
    const HostId host = workers[attempt.worker].host;
    WorkerId same_host = WorkerId::none;
    WorkerId failing = WorkerId::none;
    int tried = 0;
    for (const Workers::IdleKey& idle : workers.idle()) {
        const bool looks_at_flagged = attempt.overdue && same_host == WorkerId::none;
        const Worker& worker = workers[idle.id];
        // Beside wide tasks most workers are idle, and have no CPU.
        if (pools.is_packing() && pools[worker.pool].free.cpus() <= 0) continue;
        if ((idle.flagged && !looks_at_flagged) || ++tried > most_tried) break;
        if (!may_take_copy(worker, attempt) || !has_time_for(attempt.work, worker) ||
            !has_room_for(attempt.work, worker) || (suits && !suits(worker)))
            continue;
        if (worker.failures_in_a_row > 0) {
            if (failing == WorkerId::none) failing = idle.id;
            continue;
        }
        if (worker.host != host) return idle.id;
        if (same_host == WorkerId::none) same_host = idle.id;
    }
    if (same_host != WorkerId::none || attempt.work.failed_copies > 0) return same_host;
    if (failing != WorkerId::none) return failing;
    for (const WorkerId id : workers.idle_on_trial()) {
        if (may_take_copy(workers[id], attempt) && has_time_for(attempt.work, workers[id]) &&
            has_room_for(attempt.work, workers[id]))
            return id;
    }
    return WorkerId::none;
}

Seconds FarmState::expected_seconds(const Attempt& attempt, const Worker& target) const {
    if (attempt.report && attempt.report->total > 0 && target.speed.measure == Measure::points) {
        return attempt.report->total / target.speed.im;
    }
    return typical_seconds(attempt.work);
}

}  // namespace gruppetto
