// Placement for the tasks of a graph: a slow worker gets only one that can wait for it.
//
// That is a task which the good workers would not have finished sooner, for all the work that goes
// before it; or one that nothing comes after, if it ends before the job does.
#pragma once

#include "adaptive/forecast.hpp"

namespace gruppetto::adaptive {

class PathPlacement {
public:
    explicit PathPlacement(const Forecast& forecast) : forecast_(forecast) {}

    // Due after each update of the forecast.
    void plan(const FarmState& state);
    // As Policy::slowness_for().
    double slowness_for(const FarmState& state, const Work& work, const Worker& worker) const;
    bool has_slow_workers() const { return has_slow_workers_; }

private:
    struct Queued {
        Precedence precedence;
        Seconds work_before = 0;  // its last task; until they are summed, the work of one task
        std::uint64_t tasks = 1;
    };

    double speed_of(const Work& work, const Worker& worker) const;

    const Forecast& forecast_;
    bool has_slow_workers_ = false;
    Seconds planned_at_ = 0;
    std::vector<Queued> queue_;  // in order
};

}  // namespace gruppetto::adaptive
