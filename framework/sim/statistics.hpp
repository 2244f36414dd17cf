#pragma once

#include <vector>

#include "base/seconds.hpp"

namespace gruppetto::sim {

// A mean, and half the width of its 95% confidence interval by Student's t.
struct Estimate {
    double mean = unknown;
    double margin = unknown;  // known from two values on
};

// Of the values that are known.
Estimate estimate_of(std::vector<double> values);

}  // namespace gruppetto::sim
