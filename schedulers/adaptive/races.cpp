#include "adaptive/races.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto::adaptive {
namespace {

// A lead is clear at this power of the noise in the workers' Im, within these factors.
constexpr double noises_to_clear_lead = 4;
constexpr double least_clear_lead = 1.2;
constexpr double most_clear_lead = 3;

}  // namespace

TaskForecast Races::judge(std::vector<TaskForecast>& race, Proposals& core) {
    std::ranges::sort(race, {},
                      [](const TaskForecast& one) { return std::pair(one.left, one.attempt->id); });
    TaskForecast youngest =
        std::ranges::max(race, {}, [](const TaskForecast& one) { return one.attempt->id; });
    if (!youngest.speed_is_steady) {
        // The newest attempt gets its chance before there is another.
        if (youngest.measured && !youngest.attempt->overdue)
            youngest.left_at_worst = youngest.left = std::min(youngest.left, youngest.work);
        return youngest;
    }
    TaskForecast best = race.front();
    for (const TaskForecast& other : race) {
        if (best.speed_is_steady && other.speed_is_steady && other.attempt != best.attempt)
            withdraw_if_beaten(other, best, core);
    }
    if (best.attempt->task_is_long) best.work = best.work_left = best.left;
    return best;
}

void Races::withdraw_if_beaten(const TaskForecast& other, const TaskForecast& best,
                               Proposals& core) {
    const Attempt& loser = *other.attempt;
    const ProgressRates& rates = forecast_.of(loser).rates();
    const double clear_lead = std::clamp(std::pow(rates.noise(), noises_to_clear_lead),
                                         least_clear_lead, most_clear_lead);
    const double speed_ratio = loser.report->speed.im / best.attempt->report->speed.im;
    const bool is_newer = loser.id > best.attempt->id;
    const bool no_faster = is_newer && speed_ratio < clear_lead;
    // A task's start may be quicker than its rest, so the newer must have overtaken the older.
    const bool beaten = other.left > clear_lead * best.left && other.share <= best.share;
    if (!no_faster && !beaten) return;

    const bool unlucky = rates.slowness_is_luck() && !rates.is_proven_slow(loser.worker);
    Blame blame = unlucky ? Blame::attempt : Blame::worker;
    // Where copies have been far faster, two slow attempts may still be chance.
    const bool tried_enough = !copies_have_won_ || loser.number >= most_racers;
    if (no_faster && speed_ratio > 1 / clear_lead && tried_enough) blame = Blame::task;
    const TaskNumber task = loser.task();
    if (!core.withdraw(loser.id, no_faster ? "it runs no faster" : "another attempt will end first",
                       blame))
        return;
    copies_have_won_ = copies_have_won_ || !is_newer;
    if (blame == Blame::task) long_tasks_.insert(task);
}

}  // namespace gruppetto::adaptive
