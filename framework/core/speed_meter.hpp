// A worker's measurement of its own Im.
//
// For a task that reports progress, Im is the rate between two moments at which the progress moved.
// So neither coarse steps nor a silent start or finish look like slowness. For a silent task it is
// the share of a CPU, along with how much of the time it was not denied one. Tasks too short for
// either are pooled until they add up to a reading.
#pragma once

#include <deque>

#include "model/messages.hpp"

namespace gruppetto {

class SpeedMeter {
public:
    explicit SpeedMeter(Seconds report_period)
        : shortest_span_(3.9 * report_period), least_window_(10 * report_period) {}

    void begin_task(StepId step, Seconds start);
    // All amounts count from the task's start. `denied` is the time for which it was refused a CPU.
    Speed observe(Seconds now, double points, Seconds moved_at, Seconds cpu_seconds,
                  Seconds denied = unknown);
    // The same where no report will carry a reading.
    void note(double points, Seconds moved_at);
    // For time in which the task did not run.
    void skip(Seconds pause);
    Speed finish(Seconds seconds, double points, Seconds cpu_seconds);

    bool has_points() const { return !moves_.empty(); }
    Seconds last_move() const { return moves_.empty() ? start_ : moves_.back().time; }
    Seconds longest_gap() const { return longest_gap_; }

private:
    struct Mark {
        Seconds time;
        double amount;
        Seconds denied = 0;
    };
    Speed rate_of(std::deque<Mark>& marks, Measure measure);

    Seconds shortest_span_;
    Seconds least_window_;
    StepId step_{};
    bool step_has_points_ = false;

    Seconds start_ = 0;
    Seconds longest_gap_ = 0;
    bool task_gave_reading_ = false;
    std::deque<Mark> moves_;
    std::deque<Mark> cpu_;

    struct Pool {
        Seconds seconds = 0;
        double points = 0;
        Seconds cpu_seconds = 0;
    } pool_;
};

}  // namespace gruppetto
