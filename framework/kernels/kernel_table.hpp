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

// Stands in for the table in a process whose functions are defined as it runs. Each function
// travels with its tasks, so one entry serves all steps, and only the master knows their names.
struct Interpreter {
    detail::KernelEntry entry;
    // In each runner, outside any task's time.
    void (*start_runner)(std::string_view preamble);
};

// Due before any farm is made.
void use_interpreter(const Interpreter& interpreter);
// Null in a linked program.
const Interpreter* interpreter();
// Any thread may call this. Steps may share a name.
StepId add_interpreted_step(std::string name);

// For an interpreter's kernel to throw: it fails the task, and `payload` reaches the caller.
struct KernelFailure : std::runtime_error {
    KernelFailure(const std::string& cause, std::string its_payload)
        : runtime_error(cause), payload(std::move(its_payload)) {}

    std::string payload;
};

}  // namespace gruppetto
