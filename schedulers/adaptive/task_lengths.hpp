// How much work the finished tasks of one step needed, and how that grows with their declared size.
// Work is counted in seconds on a usual worker, whose speed is 1.
#pragma once

#include <cmath>
#include <vector>

#include "core/work.hpp"

namespace gruppetto::adaptive {

class TaskLengths {
public:
    // The first sizes that it sees set the typical one.
    void submitted(const std::vector<Work>& job, StepId step);
    void add(const Work& work, Seconds needed);
    // The calls below see what was added before this. It does its work only once enough is new.
    void update();

    // The factor by which its size makes a task longer than a typical one; 1 if it declares none.
    double units_of(const Work& work) const { return std::exp(power_ * log_size_of(work)); }
    // The factor by which that may be too low, as a task is smaller than those that have finished.
    double doubt_about_size(const Work& work) const;

    std::size_t count() const { return sorted_.size(); }
    // The work a unit that this share of the tasks stayed within; unknown while none has finished.
    double quantile(double share) const { return quantile_beyond(0, share); }
    // The same among the tasks that needed more than `done`; unknown if none did.
    double quantile_beyond(double done, double share) const;
    // The standard deviation of their logarithms, for all that a few outliers matter.
    double spread() const;

private:
    struct Sample {
        double log_size = 0;
        double log_work = 0;
    };

    double log_size_of(const Work& work) const {
        return work.size > 0 && typical_size_ > 0 ? std::log(work.size / typical_size_) : 0;
    }
    void fit_power();

    // Work is taken to be in proportion to size, give or take so much in the power, until the
    // finished tasks say otherwise.
    static constexpr double first_power_doubt = 0.5;

    double typical_size_ = unknown;
    double power_ = 1;
    double power_doubt_ = first_power_doubt;
    double mean_log_size_ = 0;  // of the samples
    std::vector<Sample> latest_;
    std::vector<double> sorted_;
    std::size_t added_ = 0;
    std::size_t added_when_sorted_ = 0;
};

}  // namespace gruppetto::adaptive
