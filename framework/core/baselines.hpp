// What is usual in each step, and so which workers are slow and which tasks are overdue.
// It only judges. What is done about it is up to the policy.
#pragma once

#include <map>
#include <optional>

#include "base/quartiles.hpp"
#include "model/facts.hpp"

namespace gruppetto {

struct OutlierSettings {
    double k = 1.5;       // IQRs between a quartile and its fence
    double margin = 0.2;  // the least distance of a fence from the median, as a share of it
    double stall = 3;     // times the finished tasks' median
    double host = 1.5;    // how many times slower than the middle host a slow one is at least
};

struct Rating {
    SpeedClass speed_class = SpeedClass::average;
    Evidence evidence;
};

class Baselines {
public:
    Baselines(OutlierSettings settings, Seconds report_period)
        : settings_(settings), shortest_stall_(10 * report_period) {}

    // Takes a worker's latest Im and places it among the others' for the same kind of task.
    Rating rate(WorkerId worker, StepId step, Speed speed);
    void forget(WorkerId worker);

    // The Im under which a worker is a low outlier among `peers`.
    double low_fence(const Quartiles& peers) const;
    const OutlierSettings& settings() const { return settings_; }

    // `size` is the tasks' declared one, here and below, and may be unknown.
    void finished(StepId step, double size, const Ended& ended);
    // `running` counts the attempts under way, this one among them. `expected` is the user's
    // estimate of the task's duration, and may be unknown.
    std::optional<Evidence> overdue(StepId step, double size, const Report& report,
                                    std::size_t running, Seconds expected) const;
    // For an overdue task: whether it has shown no sign of life for as long.
    bool has_stalled(const Evidence& overdue, const Report& report) const;
    // Unknown until a task of the step has finished.
    Seconds typical_seconds(StepId step, double size = unknown) const;
    // For sums over many tasks, where a median would leave out the long ones. Unknown likewise.
    Seconds mean_seconds(StepId step, double size) const;
    Seconds longest_seconds(StepId step) const;
    // That all finished tasks took.
    Seconds total_seconds() const { return total_seconds_; }
    // Of the finished task with the largest declared size, if there is one.
    Seconds seconds_of_largest(StepId step) const;

private:
    struct Step {
        Population rates;
        Population cpu_shares;
        Population durations;  // of the latest finished tasks
        Population gaps;       // their longest pauses in progress
        Population seconds_per_size;
        Seconds seconds = 0;  // of all finished tasks
        Seconds longest = 0;
        double sizes = 0;  // the sum of those that are declared, and what these tasks took
        Seconds seconds_of_sized = 0;
        double largest_size = 0;
        Seconds seconds_of_largest = unknown;
        std::uint64_t finished = 0;
        std::uint64_t endings = 0;
    };

    OutlierSettings settings_;
    Seconds shortest_stall_;
    Seconds total_seconds_ = 0;
    std::map<StepId, Step> steps_;
};

}  // namespace gruppetto
