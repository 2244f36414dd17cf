// How a resume knows a kernel again, even in a changed program.
//
// A function is known by its full name and its types. Lambdas, and functions of several files that
// share a name, differ only by their order in the program, which any edit may change. So they are
// known only while the code is the same, and after a change their tasks run again.
#pragma once

#include <optional>

#include "record/history.hpp"

namespace gruppetto {

// Seeds for the hashes that identify the kernel's tasks.
struct KernelIdentity {
    std::uint64_t seed = 0;
    // Version 0.1 knew a kernel by its bare name. Set where that cannot have meant another kernel.
    std::optional<std::uint64_t> seed_by_name;
};

KernelIdentity identify_kernel(StepId step, const History& past);
// Whether this program has a kernel that no other build would know.
bool has_nameless_kernel();

}  // namespace gruppetto
