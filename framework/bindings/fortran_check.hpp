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

// Throws a UsageError that names `call`. Returns words to add to the cause if the kernel should
// crash, or none. For a kernel without debug information it only warns, once.
std::string check_against_kernel(std::string_view call, gruppetto_kernel kernel,
                                 const FortranValues& values);

}  // namespace gruppetto
