#include "adaptive/moves.hpp"

#include <algorithm>

namespace gruppetto::adaptive {
namespace {

constexpr Seconds time_for_new_runner = 0.02;
constexpr double least_gain_of_swap = 4;  // times what its two moves cost

}  // namespace

Seconds Moves::cost(const FarmState& state, const Attempt& attempt) {
    const Checkpoint* const checkpoint = state.checkpoints.of(attempt.task());
    return time_for_new_runner + (checkpoint == nullptr ? 0 : 2 * checkpoint->cost);
}

bool Moves::propose(const FarmState& state, const Proposal& move, Proposals& core) {
    if (!core.propose(move)) return false;
    asked_at_[move.attempt] = state.now;
    return true;
}

void Moves::ended(const FarmState& state, AttemptId attempt) {
    if (const auto asked = asked_at_.extract(attempt); !asked.empty())
        halting_time_ += (state.now - asked.mapped() - halting_time_) / 2;
}

void Moves::swap_late_tasks(const FarmState& state, std::vector<TaskForecast> tasks,
                            Proposals& core) {
    std::erase_if(tasks, [&](const TaskForecast& task) {
        return !task.measured || !state.can_move(*task.attempt) || task.attempt->overdue ||
               partners_.contains(task.attempt->id);
    });
    std::ranges::sort(tasks, {}, [](const TaskForecast& task) {
        return std::pair(task.work_left, task.attempt->id);
    });
    if (asked_at_.empty()) partners_.clear();
    const auto is_on_good_worker = [&](const TaskForecast& task) {
        return forecast_.of(*task.attempt).speed(task.attempt->worker) >= slow_speed;
    };
    const Seconds end_in = forecast_.job().end_in;
    const Seconds reaction = halting_time_ + state.settings.timing.heartbeat_period;
    auto ahead = tasks.begin();
    for (auto late = tasks.rbegin(); late != tasks.rend(); ++late) {
        if (is_on_good_worker(*late)) continue;
        ahead = std::find_if(ahead, tasks.end(), is_on_good_worker);
        if (ahead == tasks.end()) return;
        const Seconds both_cost = cost(state, *late->attempt) + cost(state, *ahead->attempt);
        const bool urgent = late->work_left + both_cost + reaction >= end_in;
        const Seconds gain = late->work_left - ahead->work_left + halting_time_;
        if (!urgent || gain < least_gain_of_swap * both_cost) continue;
        const Proposal swap{.action = Action::move,
                            .attempt = late->attempt->id,
                            .target = ahead->attempt->worker,
                            .reason = "it is about to delay the job's end",
                            .evidence = {.fence = late->work_left + both_cost, .value = late->left},
                            .swaps = true};
        if (propose(state, swap, core)) partners_.insert(ahead++->attempt->id);
    }
}

}  // namespace gruppetto::adaptive
