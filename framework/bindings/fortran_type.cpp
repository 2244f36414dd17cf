#include "bindings/fortran_type.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

using Base = FortranType::Base;
using Extents = std::vector<std::int64_t>;

std::int64_t product_of_known(const Extents& extents) {
    std::int64_t product = 1;
    for (const std::int64_t extent : extents)
        product *= extent == FortranType::any_extent ? 1 : extent;
    return product;
}

bool shapes_fit(const Extents& actual, const Extents& dummy) {
    if (actual.size() == dummy.size()) {
        return std::equal(actual.begin(), actual.end(), dummy.begin(), [](auto given, auto wanted) {
            return given == wanted || wanted == FortranType::any_extent;
        });
    }
    const std::int64_t given = product_of_known(actual);
    const std::int64_t wanted = product_of_known(dummy);
    const bool is_open = std::count(dummy.begin(), dummy.end(), FortranType::any_extent) > 0;
    return given == wanted || (is_open && wanted > 0 && given % wanted == 0);
}

// Strings as an array of their characters, since one may be passed for the other.
Extents in_characters(const FortranType& strings) {
    Extents extents = strings.extents;
    if (strings.element_size != 1)
        extents.insert(extents.begin(), static_cast<std::int64_t>(strings.element_size));
    return extents;
}

std::string element_declaration(const FortranType& type) {
    const std::size_t size = type.element_size;
    switch (type.base) {
        case Base::integer:
            return fmt::format("integer({})", size);
        case Base::logical:
            return fmt::format("logical({})", size);
        case Base::real:
            return fmt::format("real({})", size);
        case Base::complex:
            return fmt::format("complex({})", size / 2);
        case Base::character:
            return fmt::format("character({})", size);
        case Base::derived:
            return fmt::format("a derived type of {}", counted(size, "byte"));
        case Base::varying:
            return "type(gruppetto_varying)";
        default:
            return fmt::format("a type of {}", counted(size, "byte"));
    }
}

std::string element_layout(const FortranType& type) {
    const std::size_t size = type.element_size;
    if (size == 0) return "{}";
    if (type.base == Base::varying)
        return "{reals:[*]f8,integers:[*]i8,complexes:[*]z16,text:[*]c}";
    if (type.base == Base::character) return fmt::format("[{}]c", size);
    if (type.base == Base::logical && (size == 1 || size == 4)) return fmt::format("b{}", size);
    if (type.base == Base::integer && size <= 8) return fmt::format("i{}", size);
    // Two kinds of real have 16 bytes, and they cannot be told apart here.
    if (type.base == Base::real && size <= 8) return fmt::format("f{}", size);
    if (type.base == Base::complex && size <= 16) return fmt::format("z{}", size);
    return fmt::format("o{}", size);
}

}  // namespace

std::size_t FortranType::bytes() const {
    return element_size * static_cast<std::size_t>(product_of_known(extents));
}

void FortranPadding::clear(std::span<char> elements) const {
    if (gaps.empty()) return;
    for (; elements.size() >= element_size; elements = elements.subspan(element_size)) {
        for (const Gap& gap : gaps)
            std::fill(elements.data() + gap.start, elements.data() + gap.end, 0);
    }
}

bool fits(const FortranType& actual, const FortranType& dummy) {
    if (actual.base != dummy.base) return false;
    if (actual.base == Base::character)
        return shapes_fit(in_characters(actual), in_characters(dummy));
    return actual.element_size == dummy.element_size && shapes_fit(actual.extents, dummy.extents);
}

std::string declaration_of(const FortranType& type) {
    if (type.extents.empty()) return element_declaration(type);
    std::vector<std::string> extents;
    extents.reserve(type.extents.size());
    for (const std::int64_t extent : type.extents)
        extents.push_back(extent == FortranType::any_extent ? "*" : std::to_string(extent));
    return fmt::format("{}, dimension({})", element_declaration(type), join(extents, ","));
}

std::string layout_of(const FortranType& type) {
    if (type.extents.empty()) return element_layout(type);
    return fmt::format("({}){}", fmt::join(type.extents, ","), element_layout(type));
}

}  // namespace gruppetto
