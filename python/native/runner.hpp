// Python's side of a runner: the one kernel through which all functions are called, and what a task
// can ask of its farm.
#pragma once

#include "items.hpp"

namespace gruppetto::python {

// Makes this process's kernels Python's, and adds the calls for tasks to `module`.
void define_runner(py::module_& module);

}  // namespace gruppetto::python
