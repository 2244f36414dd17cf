// Refuses a call whose values are not what its Fortran kernel declares.
#pragma once

#include <gruppetto/gruppetto.h>

#include <optional>

#include "bindings/fortran_type.hpp"

namespace gruppetto {

// The values of one task.
struct FortranValues {
    FortranType input;
    FortranType result;
    std::optional<FortranType> shared;
};

// What the kernel's declarations add to a call.
struct CheckedCall {
    std::string doubt{};  // words to add to the cause if the kernel should crash
    const FortranPadding* input_padding = nullptr;  // null if it is not known
    const FortranPadding* shared_padding = nullptr;
};

// Throws a UsageError that names `call`. For a kernel without debug information it only warns,
// once.
CheckedCall check_against_kernel(std::string_view call, gruppetto_kernel kernel,
                                 const FortranValues& values);

}  // namespace gruppetto
