#include "adaptive/bets.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gruppetto::adaptive {
namespace {

// A copy is given up once it has outlasted this share of its peers, by this factor.
constexpr double peers_to_outlast = 0.9;
constexpr double outlasted_by = 1.25;
// Each further bet on one task waits for this much more lateness, and has this much more patience.
// So a large task that hangs still gets a copy that can finish.
constexpr double lateness_growth = 4;
constexpr double patience_growth = 3;
constexpr double chance_at_first = 0.1;     // that a bet wins, before any has been decided
constexpr double suspect_speed = 0.5;       // under which a worker's latest tasks point to it
constexpr double alike_within = 1.25;       // the longest finished task over the shortest
constexpr double all_but_alone = 1.0 / 16;  // the share of the workers that may be late with it
// A task is clearly late by so many deviations of its peers' lengths, or else by this lateness.
constexpr double deviations_to_be_late = 4;
constexpr double clearly_late = 1.2;
constexpr double refund_for_win = 4;  // times the copy's length: about what it has saved
// Whatever the user's budget, a task that may hang is tried again in the end.
constexpr double least_budget_for_hangs = 0.005;

}  // namespace

void Bets::count_late(const FarmState& state, const std::vector<TaskForecast>& tasks) {
    late_tasks_ = std::ranges::count_if(
        tasks, [](const TaskForecast& task) { return task.lateness > 1 && !task.attempt->copy; });
    late_tasks_ += std::ranges::count_if(open_, [&](const auto& bet) {
        return state.attempts.find(bet.second.original) != nullptr;
    });
}

void Bets::review(const FarmState& state, Proposals& core) {
    const Seconds passed = state.now - std::exchange(reviewed_at_, state.now);
    if (passed > 0)
        workers_time_ += std::min(passed, 2 * state.settings.timing.heartbeat_period) *
                         static_cast<double>(state.workers.usable());
    // A copy that is given back before it starts has no end on record.
    std::erase_if(open_,
                  [&](const auto& bet) { return state.attempts.find(bet.first) == nullptr; });
    at_stake_ = 0;
    std::vector<AttemptId> hopeless;
    for (const auto& [id, bet] : open_) {
        at_stake_ += bet.stake;
        const Attempt* const original = state.attempts.find(bet.original);
        const Attempt& copy = state.attempts[id];
        if (original == nullptr || !original->is_live() || !copy.report) continue;
        const StepForecast& step = forecast_.of(copy);
        const bool is_better_off = (original->stalled && copy.report->quiet == 0) ||
                                   step.sure_speed(original->worker) < slow_speed;
        const TaskForecast outlook = step.outlook(state, copy);
        if (!is_better_off && !outlook.measured &&
            outlook.work_done > patience_for(copy, bet.tries, bet.on_suspect))
            hopeless.push_back(id);
    }
    for (const AttemptId id : hopeless)
        core.withdraw(id, "it takes long too, so the task is likely a long one", Blame::nothing);
}

// The latest tasks of its worker or its host were slow; or it is all but alone in being late, among
// tasks that are all alike.
bool Bets::points_to_worker(const FarmState& state, const Attempt& attempt) const {
    const StepForecast& step = forecast_.of(attempt);
    if (step.speed(attempt.worker) < suspect_speed) return true;
    const auto workers = static_cast<double>(state.workers.enrolled());
    const bool are_alike = step.lengths().quantile(1) < alike_within * step.lengths().quantile(0);
    return are_alike && static_cast<double>(late_tasks_) <= std::max(1.0, all_but_alone * workers);
}

Seconds Bets::patience_for(const Attempt& attempt, int tries, bool on_suspect) const {
    const StepForecast& step = forecast_.of(attempt);
    const TaskLengths& lengths = step.lengths();
    const Seconds peers_need =
        lengths.units_of(attempt.work) * lengths.quantile(on_suspect ? 1 : peers_to_outlast);
    return outlasted_by * std::fmax(peers_need, step.likely_work(attempt.work)) *
           std::pow(patience_growth, tries);
}

int Bets::tries_of(const Attempt& attempt) const {
    const auto tried = tries_.find(attempt.task());
    return tried == tries_.end() ? 0 : tried->second;
}

Bets::Bet Bets::terms_for(const FarmState& state, const Attempt& attempt) const {
    const bool on_suspect = points_to_worker(state, attempt);
    const Score& score = scores_[on_suspect ? 1 : 0];
    const double chance_to_win = (score.wins + chance_at_first) / (score.wins + score.losses + 1);
    const int tries = tries_of(attempt);
    return {attempt.id, tries, on_suspect,
            (1 - chance_to_win) * patience_for(attempt, tries, on_suspect)};
}

bool Bets::allows(const FarmState& state, const TaskForecast& task) const {
    const Attempt& attempt = *task.attempt;
    const Bet bet = terms_for(state, attempt);
    const Score& score = scores_[bet.on_suspect ? 1 : 0];
    const bool is_too_soon =
        task.lateness > 0 && task.lateness < std::pow(lateness_growth, bet.tries);
    if (is_too_soon && bet.tries > 0 && score.wins <= score.losses) return false;
    // Among tasks that compute, one that does nothing at all is more than a suspicion.
    if (bet.tries == 0 && attempt.stalled && forecast_.of(attempt).tasks_compute()) return true;
    // Nor does a bet on a suspect wait for the budget, as long as such bets pay.
    const double spread = forecast_.of(attempt).lengths().spread();
    const bool is_clear =
        task.lateness > std::fmin(1 + deviations_to_be_late * spread, clearly_late);
    if (bet.tries == 0 && bet.on_suspect && is_clear && budget_ > 0 && score.wins >= score.losses)
        return true;
    const JobOutlook& job = forecast_.job();
    const double budget = attempt.overdue ? std::max(budget_, least_budget_for_hangs) : budget_;
    const Seconds allowed = budget * (workers_time_ + job.capacity * job.end_in);
    const bool may_overdraw = attempt.overdue && open_.empty();
    return lost_ + at_stake_ + (may_overdraw ? 0 : bet.stake) <= allowed;
}

void Bets::make(const FarmState& state, const TaskForecast& task, AttemptId copy) {
    at_stake_ += (open_[copy] = terms_for(state, *task.attempt)).stake;
    ++tries_[task.attempt->task()];
}

void Bets::ended(const AttemptFact& fact) {
    if (fact.is_final()) tries_.erase(fact.tasks.first);
    const auto bet = open_.extract(fact.id);
    if (bet.empty()) return;
    at_stake_ -= bet.mapped().stake;
    Score& score = scores_[bet.mapped().on_suspect ? 1 : 0];
    const Seconds seconds = fact.end - fact.start;
    if (fact.outcome == Outcome::succeeded) {
        ++score.wins;
        lost_ -= refund_for_win * seconds;
    } else if (fact.outcome == Outcome::cancelled) {
        ++score.losses;
        lost_ += seconds;
    }
}

}  // namespace gruppetto::adaptive
