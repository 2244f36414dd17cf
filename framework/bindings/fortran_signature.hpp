// What a Fortran kernel declares, read from the program's debug information.
//
// The language offers no other way to learn it: a generic interface cannot tell subroutines apart
// by their arguments, and an external routine has no interface at all.
#pragma once

#include <optional>

#include "bindings/fortran_type.hpp"

namespace gruppetto {

struct FortranDummy {
    std::string name;
    FortranType type{};
    FortranPadding padding{};
    // Why bytes cannot be passed for it, such as "has no constant length", or empty.
    std::string obstacle{};
};

struct FortranSignature {
    bool is_function = false;
    std::vector<FortranDummy> dummies{};  // none if it was not compiled by gfortran
};

// None if the procedure has no debug information about its arguments.
std::optional<FortranSignature> read_signature(const void* procedure);

}  // namespace gruppetto
