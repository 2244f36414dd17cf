#include "sim/tally.hpp"

#include <algorithm>
#include <cmath>

#include "base/quartiles.hpp"
#include "sim/capacity.hpp"

namespace gruppetto::sim {

void Tally::attempt_recorded(const AttemptFact& attempt) {
    counter_.take(attempt);
    active_joules_ += attempt.cpu_seconds * cluster_.active_watts[number_of(attempt.worker) - 1];
    if (attempt.outcome == Outcome::succeeded) succeeded_ += attempt.tasks.count;
}

void Tally::decision_recorded(const Decision& decision) {
    counter_.take(decision);
    if (decision.action != Action::copy && decision.action != Action::rerun) return;
    Seconds& flagged_at = first_attempts_[decision.task].flagged_at;
    flagged_at = std::min(flagged_at, decision.time);
}

void Tally::execution_started(const Execution& execution) {
    if (execution.number != 1 || execution.grant.only_hosts) return;
    const WorkerModel& worker = cluster_.workers[number_of(execution.worker) - 1];
    const Seconds end = first_time_without(Outage::Kind::freeze, worker.outages, execution.due);
    FirstAttempt& first = first_attempts_[execution.task];
    first.start = execution.start;
    first.unmitigated = end < gone_at(worker) ? end - execution.start : unknown;
}

std::vector<Suspect> Tally::suspects() const {
    std::vector<std::vector<Seconds>> paces(tasks_.peer_groups());
    for (TaskNumber task = 1; task <= tasks_.count(); ++task) {
        const Seconds pace = first_attempts_[task].unmitigated / tasks_.units(task);
        if (!std::isnan(pace)) paces[tasks_.peer_group(task)].push_back(pace);
    }
    std::vector<Seconds> normal_paces;
    normal_paces.reserve(paces.size());
    for (auto& group : paces) normal_paces.push_back(quartiles_of(std::move(group)).median);

    std::vector<Suspect> suspects;
    for (TaskNumber task = 1; task <= tasks_.count(); ++task) {
        const FirstAttempt& first = first_attempts_[task];
        if (std::isnan(first.unmitigated)) continue;
        suspects.push_back({first.unmitigated,
                            normal_paces[tasks_.peer_group(task)] * tasks_.units(task),
                            std::max(0.0, first.flagged_at - first.start)});
    }
    return suspects;
}

Figures Tally::figures(Seconds makespan) const {
    const Totals totals = counter_.totals();
    Figures figures;
    static_cast<Detection&>(figures) = score_detection(suspects());
    figures.succeeded = static_cast<double>(succeeded_);
    figures.unfinished = static_cast<double>(tasks_.count()) - figures.succeeded;
    figures.workers_lost = static_cast<double>(totals.lost_workers.size());
    figures.makespan = makespan;
    figures.copies = static_cast<double>(totals.copies);
    figures.copies_won = static_cast<double>(totals.copies_won);
    figures.reruns = static_cast<double>(totals.reruns);
    figures.moves = static_cast<double>(totals.moves);
    figures.wasted_seconds = totals.wasted_seconds;
    figures.energy_joules = active_joules_ + cluster_.idle_watts * makespan;
    for (const WorkerId worker : totals.flagged_workers)
        figures.flagged_workers.insert(number_of(worker));
    figures.flagged_hosts = totals.flagged_hosts;
    return figures;
}

}  // namespace gruppetto::sim
