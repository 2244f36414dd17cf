#include "base/quartiles.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace gruppetto {
namespace {

// The quartiles of more values come from a sample of this size, which is off by under a percentile
// on average.
constexpr std::size_t largest_exact_population = 4096;

// The values before `from` must be no larger than the rest. `from` is moved up to the quantile's
// place, so that a later call for a higher quantile has less to sort.
double quantile(std::vector<double>& values, std::vector<double>::iterator& from, double q) {
    const double index = static_cast<double>(values.size() - 1) * q;
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(index);
    std::nth_element(from, below, values.end());
    from = below;
    const double fraction = index - std::floor(index);
    if (fraction == 0) return *below;
    return *below + fraction * (*std::min_element(below + 1, values.end()) - *below);
}

}  // namespace

double Quartiles::low_fence(double k, double margin) const {
    return std::min(q1 - k * (q3 - q1), (1 - margin) * median);
}

double Quartiles::high_fence(double k, double margin) const {
    return std::max(q3 + k * (q3 - q1), (1 + margin) * median);
}

Quartiles quartiles_of(std::vector<double> values) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.empty()) return {};
    auto from = values.begin();
    return {quantile(values, from, 0.25), quantile(values, from, 0.5),
            quantile(values, from, 0.75)};
}

double quantile_of(std::vector<double> values, double q) {
    auto from = values.begin();
    return values.empty() ? unknown : quantile(values, from, q);
}

double upper_median(std::span<double> values) {
    if (values.empty()) return unknown;
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

std::vector<std::size_t> spread_sample(std::size_t size, std::size_t most) {
    // A prime step visits no number twice, and does not resonate with any regular layout of workers
    // on hosts.
    constexpr std::uint64_t step = 2'654'435'761;
    std::vector<std::size_t> sample(std::min(size, most));
    for (std::size_t index = 0; index < sample.size(); ++index)
        sample[index] = size > most ? index * step % size : index;
    return sample;
}

void Population::set(std::size_t slot, double value) {
    if (slot >= slots_.size()) {
        slots_.resize(slot + 1, unknown);
        is_used_.resize(slot + 1);
    }
    if (std::isnan(slots_[slot]) && !std::isnan(value) && !is_used_[slot]) {
        is_used_[slot] = true;
        used_slots_.push_back(slot);
    }
    if (!std::isnan(slots_[slot])) --size_;
    if (!std::isnan(value)) ++size_;
    slots_[slot] = value;
    ++changes_;
}

std::vector<double> Population::gather() const {
    const std::size_t used = used_slots_.size();
    const std::size_t most = used * largest_exact_population / std::max<std::size_t>(size_, 1);
    std::vector<double> values;
    for (const std::size_t index : spread_sample(used, most))
        values.push_back(slots_[used_slots_[index]]);
    return values;
}

const Quartiles& Population::quartiles() const {
    if (changes_ * 8 >= size_ && changes_ > 0) {
        quartiles_ = quartiles_of(gather());
        changes_ = 0;
    }
    return quartiles_;
}

}  // namespace gruppetto
