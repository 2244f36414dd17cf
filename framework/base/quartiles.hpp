#pragma once

#include <span>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto {

struct Quartiles {
    double q1 = unknown;
    double median = unknown;
    double q3 = unknown;

    // Tukey's fences, kept at least `margin` of the median away from it: where all values agree
    // the IQR is near 0, and noise would make outliers.
    double low_fence(double k, double margin) const;
    double high_fence(double k, double margin) const;
};

// Interpolates linearly at index (count - 1) q. Linear time; unknown for no values.
Quartiles quartiles_of(std::vector<double> values);

// The same for any one quantile of values that are all known.
double quantile_of(std::vector<double> values, double q);

// Of two middle values the higher, so that among speeds one slow worker in two is seen. It
// reorders the values.
double upper_median(std::span<double> values);

// All numbers under `size` if they are no more than `most`, or else that many of them, well spread.
std::vector<std::size_t> spread_sample(std::size_t size, std::size_t most);

// Values in numbered slots. The quartiles are renewed once an eighth of the values has changed,
// which makes an update cost constant time on average.
class Population {
public:
    void set(std::size_t slot, double value);  // `unknown` empties the slot
    std::size_t size() const { return size_; }
    const Quartiles& quartiles() const;

private:
    std::vector<double> gather() const;

    std::vector<double> slots_;
    // The slots that were ever filled. Only these are scanned, so a few values in high slots cost
    // little.
    std::vector<std::size_t> used_slots_;
    std::vector<bool> is_used_;
    std::size_t size_ = 0;
    mutable std::size_t changes_ = 0;
    mutable Quartiles quartiles_;
};

}  // namespace gruppetto
