#pragma once

#include <limits>

namespace gruppetto {

using Seconds = double;

constexpr Seconds never = std::numeric_limits<Seconds>::infinity();
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

}  // namespace gruppetto
