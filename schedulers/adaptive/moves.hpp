// Moves of tasks that checkpoint: what one costs, and swaps between busy workers.
#pragma once

#include <map>
#include <set>

#include "adaptive/forecast.hpp"
#include "core/policy.hpp"

namespace gruppetto::adaptive {

class Moves {
public:
    explicit Moves(const Forecast& forecast) : forecast_(forecast) {}

    static Seconds cost(const FarmState& state, const Attempt& attempt);
    // Proposes a move, and times how long the attempt takes to halt.
    bool propose(const FarmState& state, const Proposal& move, Proposals& core);
    void ended(const FarmState& state, AttemptId attempt);

    // With no worker idle, tasks take turns on the slow ones: the task that is about to delay the
    // end changes places with the one that has the most time to spare.
    void swap_late_tasks(const FarmState& state, std::vector<TaskForecast> tasks, Proposals& core);

private:
    const Forecast& forecast_;
    std::map<AttemptId, Seconds> asked_at_;  // to halt
    std::set<AttemptId> partners_;           // of swaps under way
    Seconds halting_time_ = 0;
};

}  // namespace gruppetto::adaptive
