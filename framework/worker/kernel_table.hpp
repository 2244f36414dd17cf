// The kernels linked into this program. A kernel's number is also its kind.
#pragma once

#include <gruppetto/detail/job.hpp>

#include "core/ids.hpp"

namespace gruppetto {

constexpr KindId command_kind{0};

std::uint32_t kernel_count();
const detail::KernelEntry& kernel_entry(KindId kind);
// As in the source. Where several kernels share a name, the later ones get "#2", "#3".
std::string kernel_name(KindId kind);
// The compiler's full name for a C++ kernel, with its types. Empty for one in C or Fortran.
std::string kernel_declaration(KindId kind);
// Equal in processes that run the same build.
std::uint64_t kernels_fingerprint();

}  // namespace gruppetto
