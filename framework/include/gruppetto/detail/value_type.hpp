// How a value's bytes are laid out, as a short text. The journal stores it, so that values can be
// shown and kept without the user's program. Forms may be added, but none may change.
//
//   i1 i2 i4 i8, u1 u2 u4 u8   an integer of so many bytes, signed or unsigned
//   f4 f8 f16, z8 z16 z32      a real number, where f16 is long double; a complex one
//   b1, b4                     a truth value: 0 is false
//   c                          a character; an array of them with one extent is a text
//   [3]f8, [2,3]f8             an array whose last index runs fastest, as in C
//   (2,3)f8                    one whose first index runs fastest, as in Fortran and Eigen
//   [*]f8                      a count in 8 bytes, and then the elements; [*]c is a std::string
//   (3,*)f8, (*,*)f8           each extent that is a * in 8 bytes, and then as [*]f8
//   [~]f8, (3,~)f8             the one extent that is a ~ follows from the bytes that are left
//   {x:f8,n:i4,_4}             members in order, and _ for bytes of padding; {} has no bytes
//   {f8,[*]c}                  members without names are known by their positions, from 0
//   ?f8                        a byte that is 0 or 1, and after a 1 the value
//   ?16f8                      one of 16 bytes in any case: room for the value, that byte, padding
//   <i4,[*]c>                  the index of an alternative in 8 bytes, and then its value
//   o24, o*                    bytes of unknown meaning: 24, or a count in 8 bytes and so many
#pragma once

#include <string>

namespace gruppetto::detail {

// Those of a job's tasks. An empty text means that the layout is not known.
struct ValueTypes {
    std::string input;
    std::string result;

    bool operator==(const ValueTypes&) const = default;
};

}  // namespace gruppetto::detail
