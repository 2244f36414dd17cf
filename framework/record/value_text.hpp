#pragma once

#include "record/value_layout.hpp"

namespace gruppetto {

// A value in one short, printable line, such as {mass: 1.5, name: "water"}. `bytes` may be only the
// value's beginning.
std::string brief_value(const ValueLayout& layout, std::string_view bytes);

}  // namespace gruppetto
