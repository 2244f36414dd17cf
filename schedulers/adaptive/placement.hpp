// Gives a slow worker only what it can finish in time, which needs no --idempotent.
//
// Toward the end of a job it gets the last tasks of the queue. Those are the smallest, if sizes are
// declared. And should one prove long, a copy starts no later than a plain queue on the good
// workers alone would have started the task.
#pragma once

#include <set>

#include "adaptive/forecast.hpp"
#include "core/policy.hpp"

namespace gruppetto::adaptive {

class Placement {
public:
    explicit Placement(const Forecast& forecast) : forecast_(forecast) {}

    // Due after each update of the forecast.
    void plan(const FarmState& state, Proposals& core);
    // Places or holds back the idle workers that are slow.
    void before_dispatch(const FarmState& state, Proposals& core);
    void readmit_all(Proposals& core, const char* reason);

    // It did not seem slow yet at the latest plan.
    bool is_surprised_by(const Worker& worker) const {
        return worker.seems_slow() && !seemed_slow_.contains(worker.id);
    }
    bool has_slow_workers() const { return !slow_.empty(); }

private:
    enum class Choice : std::uint8_t { next_task, task_nearby, last_task, nothing };

    void find_slow_workers(const FarmState& state);
    double margin_for(const FarmState& state, double speed) const;
    Seconds time_to_finish_queue(const FarmState& state) const;
    Choice choose(const FarmState& state, WorkerId worker) const;

    const Forecast& forecast_;
    std::set<WorkerId> seemed_slow_;  // to the core
    std::set<WorkerId> slow_;         // at the step whose turn it is
    std::set<WorkerId> held_back_;
    Seconds queue_done_at_ = never;
};

}  // namespace gruppetto::adaptive
