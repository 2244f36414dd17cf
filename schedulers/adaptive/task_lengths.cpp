#include "adaptive/task_lengths.hpp"

#include <algorithm>
#include <cmath>

#include "base/line_fit.hpp"

namespace gruppetto::adaptive {
namespace {

constexpr std::size_t most_kept = 512;

constexpr std::size_t samples_per_new_one = 16;  // at which they are sorted again
constexpr double highest_power = 1.5;
constexpr double least_variance = 1e-4;  // of the logarithm of work, beyond what sizes explain

}  // namespace

void TaskLengths::submitted(const std::vector<Work>& job, StepId step) {
    if (typical_size_ > 0) return;
    double sum = 0;
    double sized = 0;
    for (const Work& work : job) {
        if (work.step != step || !(work.size > 0)) continue;
        sum += std::log(work.size) * static_cast<double>(work.tasks.count);
        sized += static_cast<double>(work.tasks.count);
    }
    typical_size_ = std::exp(sum / sized);
}

void TaskLengths::add(const Work& work, Seconds needed) {
    Sample& sample =
        latest_.size() < most_kept ? latest_.emplace_back() : latest_[added_ % most_kept];
    sample = {log_size_of(work), std::log(needed)};
    ++added_;
}

void TaskLengths::update() {
    if ((added_ - added_when_sorted_) * samples_per_new_one <= latest_.size()) return;
    added_when_sorted_ = added_;
    fit_power();
    sorted_.clear();
    for (const Sample& sample : latest_)
        sorted_.push_back(std::exp(sample.log_work - power_ * sample.log_size));
    std::ranges::sort(sorted_);
}

// Least squares on the logarithms, drawn toward a power of 1 where the samples say little.
void TaskLengths::fit_power() {
    LineFit fit;
    for (const Sample& sample : latest_) fit.add(sample.log_size, sample.log_work);
    const double variance = std::max(fit.variance_around(1), least_variance);
    const double pull = variance / (first_power_doubt * first_power_doubt);
    mean_log_size_ = fit.mean_x();
    power_ = std::clamp(fit.slope(1, pull), 0.0, highest_power);
    power_doubt_ = std::sqrt(variance / (fit.weight() + pull));
}

double TaskLengths::doubt_about_size(const Work& work) const {
    const double smaller_by = std::max(mean_log_size_ - log_size_of(work), 0.0);
    return std::exp(std::min(2 * power_doubt_, power_) * smaller_by);
}

double TaskLengths::quantile_beyond(double done, double share) const {
    const auto longer = std::ranges::upper_bound(sorted_, done);
    if (longer == sorted_.end()) return unknown;
    return longer[std::lround(share * static_cast<double>(sorted_.end() - longer - 1))];
}

double TaskLengths::spread() const {
    constexpr double within_one_deviation = 0.84;  // of a normal distribution
    return std::log(quantile(within_one_deviation) / quantile(1 - within_one_deviation)) / 2;
}

}  // namespace gruppetto::adaptive
