// The client's side: an Executor's farm, its calls and their tickets, as Python sees them.
#pragma once

#include "items.hpp"

namespace gruppetto::python {

void define_calls(py::module_& module);

}  // namespace gruppetto::python
