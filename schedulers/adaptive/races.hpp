// Ends a race between attempts that report progress, as soon as its winner is clear, and learns
// from it whether the worker, the attempt or the task was slow.
#pragma once

#include <set>

#include "adaptive/forecast.hpp"
#include "core/policy.hpp"

namespace gruppetto::adaptive {

constexpr std::size_t most_racers = 3;

class Races {
public:
    explicit Races(const Forecast& forecast) : forecast_(forecast) {}

    // Returns the attempt that stands for the task.
    TaskForecast judge(std::vector<TaskForecast>& race, Proposals& core);
    // A copy of it ran no faster.
    bool is_long(TaskNumber task) const { return long_tasks_.contains(task); }
    void forget_tasks() { long_tasks_.clear(); }

private:
    void withdraw_if_beaten(const TaskForecast& other, const TaskForecast& best, Proposals& core);

    const Forecast& forecast_;
    std::set<TaskNumber> long_tasks_;
    bool copies_have_won_ = false;
};

}  // namespace gruppetto::adaptive
