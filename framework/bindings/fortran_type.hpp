// The type, kind and shape of a Fortran value.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gruppetto {

struct FortranType {
    // The numbers are those in gfortran's ISO_Fortran_binding.h, but for the first and the last.
    enum class Base { other, integer, logical, real, complex, character, derived, varying };
    static constexpr std::int64_t any_extent = -1;

    Base base = Base::other;
    std::size_t element_size = 0;
    std::vector<std::int64_t> extents{};

    // All extents must be known.
    std::size_t bytes() const;
};

// The bytes of a type's element that belong to no component, and so may hold anything.
struct FortranPadding {
    struct Gap {
        std::size_t start;
        std::size_t end;
    };

    std::size_t element_size = 0;
    std::vector<Gap> gaps{};

    // Zeroes them in each of the elements.
    void clear(std::span<char> elements) const;
};

// Whether a value of the type `actual` may be passed for one that is declared as `dummy`. Arrays
// of different ranks fit if they have as many elements.
bool fits(const FortranType& actual, const FortranType& dummy);

// For messages: "real(8), dimension(3,*)".
std::string declaration_of(const FortranType& type);
// In the notation of gruppetto/detail/value_type.hpp.
std::string layout_of(const FortranType& type);

}  // namespace gruppetto
