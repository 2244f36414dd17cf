// A hash of a Python value that is the same in every process. A pickle's is not: it depends on the
// order of sets, and on which equal strings happen to be one object.
#pragma once

#include "items.hpp"

namespace gruppetto::python {

// For any but the built-in types, `describe` gives a value that stands for the object. Passes on
// what that throws.
std::uint64_t digest(py::handle value, py::handle describe);

}  // namespace gruppetto::python
