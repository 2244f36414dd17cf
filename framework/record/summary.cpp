#include "record/summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace gruppetto {
namespace {

class Summariser {
public:
    Summariser(const History& history, const EnergyLedger& energy) : energy_(energy) {
        summary_.succeeded = history.count(TaskStatus::succeeded);
        summary_.failed = history.count(TaskStatus::failed);
        summary_.skipped = history.count(TaskStatus::skipped);
        summary_.cancelled = history.count(TaskStatus::cancelled);
        summary_.refused_additions = history.refused_additions();
        summary_.unfinished = history.count(TaskStatus::unfinished);
        history
            .replay_of<SessionStarted, WorkerEnrolled, Sample, ProbeSample, AttemptEnded, Decision>(
                [this](const auto& entry) { this->take(entry); });
    }

    Summary finish() {
        static_cast<Totals&>(summary_) = counter_.totals();
        for (const WorkerId worker : summary_.lost_workers) summary_.workers[worker].lost = true;
        summary_.makespan = std::max(0.0, last_result_ - first_dispatch_);
        summary_.saving_if_idempotent = last_result_ - last_result_with_copies_;
        summary_.stalled_tasks = stalled_.size();
        const Charge energy = energy_.total();
        summary_.energy_joules = energy.joules;
        summary_.energy_sources = energy.sources;
        return summary_;
    }

private:
    void take(const SessionStarted& started) {
        counter_.end_session();
        refusals_.clear();
        session_start_ = started.time;
        for (auto& [id, worker] : summary_.workers) clear_flags(worker, started.time, "");
        summary_.policy = started.policy;
        summary_.workers_in_last_session = 0;
    }

    void take(const WorkerEnrolled& enrolled) {
        WorkerSummary& worker = summary_.workers[enrolled.worker];
        if (!worker.enrolled.host.empty() && worker.enrolled.host != enrolled.host)
            worker.earlier_hosts.emplace_back(session_start_, worker.enrolled.host);
        worker.enrolled = enrolled;
        ++summary_.workers_in_last_session;
    }

    void take(const Sample& sample) {
        if (sample.speed.measure == Measure::none) return;
        summary_.workers[sample.worker].speed = sample.speed;
        summary_.workers[sample.worker].speed_class = sample.speed_class;
    }

    void take(const ProbeSample& sample) { summary_.workers[sample.worker].probe = sample.probe; }

    static void clear_flags(WorkerSummary& worker, Seconds time, const std::string& reason) {
        for (auto span = worker.flags.rbegin(); span != worker.flags.rend() && span->until == never;
             ++span) {
            span->until = time;
            span->cleared_because = reason;
        }
    }

    // A copy would have helped only a task that could succeed, on a worker that was seen to be
    // slow. It would have needed what the task did, at a usual speed.
    Seconds end_with_copy(const AttemptFact& attempt, const WorkerSummary& worker) const {
        const auto refusal = refusals_.find(attempt.tasks.first);
        const FlagSpan* const flag = worker.flag_over(attempt);
        if (refusal == refusals_.end() || attempt.outcome != Outcome::succeeded || flag == nullptr)
            return attempt.end;
        const Decision& refused = refusal->second;
        return std::fmin(attempt.end, refused.time + std::fmax(refused.expected_seconds,
                                                               attempt.seconds() * flag->speed()));
    }

    void take(const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        counter_.take(attempt);
        WorkerSummary& worker = summary_.workers[attempt.worker];
        worker.busy_seconds += attempt.end - attempt.start;
        if (attempt.outcome == Outcome::succeeded) worker.succeeded += attempt.tasks.count;
        first_dispatch_ = std::min(first_dispatch_, attempt.dispatched);
        const double joules = std::fmax(0, energy_.charge_of(ended).joules);
        const double useful =
            is_useful(attempt) ? 1 : std::fmax(useful_seconds(attempt) / attempt.seconds(), 0);
        summary_.useful_joules += useful * joules;
        summary_.wasted_joules += (1 - useful) * joules;
        if (!attempt.is_final()) return;
        last_result_ = std::max(last_result_, attempt.end);
        last_result_with_copies_ =
            std::max(last_result_with_copies_, end_with_copy(attempt, worker));
    }

    void take(const Decision& decision) {
        counter_.take(decision);
        if (is_refused_for_want_of_idempotent(decision)) refusals_[decision.task] = decision;
        WorkerSummary& worker = summary_.workers[decision.worker];
        switch (decision.action) {
            case Action::flag:
                worker.flags.push_back({decision, session_start_});
                worker.speed_class = SpeedClass::low;
                break;
            case Action::clear:
                clear_flags(worker, decision.time, decision.reason);
                worker.speed_class = SpeedClass::average;
                break;
            case Action::stall:
                stalled_.insert(decision.task);
                break;
            case Action::bench:
                worker.benched = true;
                worker.benched_at = decision.time;
                break;
            case Action::silent:
                if (!worker.lost) worker.lost_at = decision.time;
                break;
            case Action::lost:
                worker.lost = true;
                break;
            default:
                break;
        }
    }

    const EnergyLedger& energy_;
    TotalsCounter counter_;
    Summary summary_;
    Seconds first_dispatch_ = never;
    Seconds session_start_ = 0;
    Seconds last_result_ = 0;
    Seconds last_result_with_copies_ = 0;
    std::map<TaskNumber, Decision> refusals_;  // for want of --idempotent
    std::set<TaskNumber> stalled_;
};

}  // namespace

double FlagSpan::speed() const {
    constexpr double least = 1e-3;
    const double speed = flag.evidence.value / flag.evidence.median;
    return speed < 1 && !rests_on(Grounds::memory_probe) ? std::max(speed, least) : 1;
}

const std::string& WorkerSummary::host_at(Seconds time) const {
    for (const auto& [until, host] : earlier_hosts) {
        if (time < until) return host;
    }
    return enrolled.host;
}

const FlagSpan* WorkerSummary::flag_over(const AttemptFact& attempt) const {
    constexpr Seconds time_to_flag = 2;
    const FlagSpan* found = nullptr;
    for (const FlagSpan& span : flags) {
        // A verdict on finished tasks is about those before it too.
        const bool covers =
            span.until > attempt.start && span.session_start <= attempt.start &&
            (span.rests_on(Grounds::finished_tasks) ||
             span.flag.time < attempt.end + (span.is_of_worker() ? time_to_flag : 0));
        if (covers && span.cleared_because != cleared_for_long_task &&
            (found == nullptr || span.is_of_worker()))
            found = &span;
    }
    return found;
}

const FlagSpan* WorkerSummary::main_flag() const {
    const auto weight = [](const FlagSpan& span) {
        return std::tuple(span.cleared_because.empty(), span.is_of_worker(),
                          span.until - span.flag.time);
    };
    return flags.empty() ? nullptr : &*std::ranges::max_element(flags, {}, weight);
}

RunFigures::RunFigures(const History& run)
    : history(run), energy(run), summary(Summariser(run, energy).finish()) {}

Summary summarise(const History& history) {
    return RunFigures(history).summary;
}

}  // namespace gruppetto
