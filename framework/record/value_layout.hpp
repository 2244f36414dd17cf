// A text of gruppetto/detail/value_type.hpp, parsed, and the reading of bytes by it. Neither is
// trusted: the work that a value causes is bounded by its size.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gruppetto {

struct ArrayShape {
    static constexpr std::size_t highest_rank = 15;  // as in Fortran

    std::size_t rank = 0;
    std::array<std::uint64_t, highest_rank> extents{};
    std::uint64_t count = 1;

    bool operator==(const ArrayShape&) const = default;
};

struct ValueLayout {
    enum class Form : std::uint8_t {
        signed_integer,
        unsigned_integer,
        real,
        complex,
        truth,
        character,
        array,
        members,
        optional,
        variant,
        padding,
        opaque
    };
    // Extents that differ from value to value.
    static constexpr std::uint64_t stored_extent = UINT64_MAX;
    static constexpr std::uint64_t implied_extent = UINT64_MAX - 1;

    Form form = Form::members;
    std::uint64_t least_bytes = 0;
    bool is_fixed = true;  // each value has least_bytes
    std::string name{};    // of a member or an alternative
    // The members, the alternatives, or the one type that an array or an optional holds.
    std::vector<ValueLayout> parts{};
    std::vector<std::uint64_t> extents{};
    bool is_column_major = false;

    bool is_number() const { return form <= Form::truth; }
    bool is_text() const;
    // Whether it holds anything but padding and archives, which are the opaque parts of varying
    // size.
    bool has_content() const;
    // The path to its first archive, such as ".mesh.cells", which is empty if that is all of it.
    std::optional<std::string> archived_part() const;
};

// None if the text is empty or not well formed.
std::optional<ValueLayout> parse_layout(std::string_view text);
// None also if it has no content.
std::optional<ValueLayout> readable_layout(std::string_view text);

// These take something off the front of `in`, and throw DecodeError if it is not there.
std::string_view take_value(const ValueLayout& layout, std::string_view& in);
// The elements come next. A single character counts as an array of one.
ArrayShape take_shape(const ValueLayout& array, std::string_view& in);
// Of an optional, or of a variant: the part that holds a value, or null, and the value's bytes.
struct Choice {
    const ValueLayout* part = nullptr;
    std::string_view bytes{};
};
Choice take_choice(const ValueLayout& layout, std::string_view& in);

// Whether the bytes are exactly one value.
bool is_value_of(const ValueLayout& layout, std::string_view bytes);

// Where the element lies that is at `index` when the last extent runs fastest.
std::uint64_t stored_index(const ValueLayout& array, const ArrayShape& shape, std::uint64_t index);

}  // namespace gruppetto
