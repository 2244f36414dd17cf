// Calling a C kernel in its runner.
#pragma once

#include "bindings/untyped_kernel.hpp"

namespace gruppetto {

int call_c_kernel(const UntypedTask& task, std::string& result);

}  // namespace gruppetto
