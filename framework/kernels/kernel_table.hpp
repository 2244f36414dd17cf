// The kernels linked into this program. A kernel's number is also its step.
#pragma once

#include <gruppetto/detail/job.hpp>

#include "model/ids.hpp"

namespace gruppetto {

constexpr StepId command_step{0};

std::uint32_t kernel_count();
const detail::KernelEntry& kernel_entry(StepId step);
// The kernel's name as the source spells it. Where several kernels share a name, the later ones get
// "#2", "#3".
std::string kernel_name(StepId step);
// The compiler's full name for a C++ kernel, with its types. Empty for one in C or Fortran.
std::string kernel_declaration(StepId step);
// A hash of the kernels' code, which is equal in processes that run the same build.
std::uint64_t kernels_fingerprint();
// The same for builds that differ only in their debug information.
std::uint64_t kernels_code_fingerprint();

}  // namespace gruppetto
