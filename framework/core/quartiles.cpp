#include "core/quartiles.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

// Those before `from` are no larger than the rest already. It moves up to the quantile's place.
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

void Population::set(std::size_t slot, double value) {
    if (slot >= slots_.size()) {
        slots_.resize(slot + 1, unknown);
        is_used_.resize(slot + 1);
    }
    if (!is_used_[slot] && !std::isnan(value)) {
        is_used_[slot] = true;
        used_slots_.push_back(slot);
    }
    if (!std::isnan(slots_[slot])) --size_;
    if (!std::isnan(value)) ++size_;
    slots_[slot] = value;
    ++changes_;
}

std::vector<double> Population::gather() const {
    std::vector<double> values;
    values.reserve(used_slots_.size());
    for (const std::size_t slot : used_slots_) values.push_back(slots_[slot]);
    return values;
}

const Quartiles& Population::quartiles() const {
    if (changes_ * 8 >= size_ && changes_ > 0) {
        quartiles_ = quartiles_of(used_slots_.size() * 4 < slots_.size() ? gather() : slots_);
        changes_ = 0;
    }
    return quartiles_;
}

}  // namespace gruppetto
