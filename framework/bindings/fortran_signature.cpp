#include "bindings/fortran_signature.hpp"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>

#include <memory>

#include "base/file.hpp"

namespace gruppetto {
namespace {

// A Dwarf_Die is one entry in the tree of debug information.
std::vector<Dwarf_Die> children_with_tag(Dwarf_Die parent, int tag) {
    std::vector<Dwarf_Die> children;
    Dwarf_Die child;
    for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == tag) children.push_back(child);
    }
    return children;
}

std::optional<Dwarf_Die> referred_by(Dwarf_Die entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (dwarf_formref_die(dwarf_attr(&entry, name, &attribute), &target) == nullptr) return {};
    return target;
}

// Without qualifiers such as volatile.
std::optional<Dwarf_Die> type_of_entry(Dwarf_Die entry) {
    std::optional<Dwarf_Die> type = referred_by(entry, DW_AT_type);
    if (type && dwarf_peel_type(&*type, &*type) != 0) return {};
    return type;
}

std::string text_attribute(Dwarf_Die entry, unsigned name) {
    Dwarf_Attribute attribute;
    const char* const text = dwarf_formstring(dwarf_attr(&entry, name, &attribute));
    return text == nullptr ? "" : text;
}

// None if it is computed at run time.
std::optional<std::int64_t> constant_attribute(Dwarf_Die entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) != 0) return {};
    return static_cast<std::int64_t>(value);
}

std::int64_t extent_of(Dwarf_Die dimension) {
    const bool has_lower = dwarf_hasattr(&dimension, DW_AT_lower_bound) != 0;
    const auto lower = has_lower ? constant_attribute(dimension, DW_AT_lower_bound) : 1;
    const auto upper = constant_attribute(dimension, DW_AT_upper_bound);
    return lower && upper ? std::max<std::int64_t>(*upper - *lower + 1, 0)
                          : FortranType::any_extent;
}

// An array that has a descriptor, a pointer to anything but void, or the pair of a class.
bool holds_address(Dwarf_Die type) {
    return dwarf_hasattr(&type, DW_AT_data_location) != 0 ||
           (dwarf_tag(&type) == DW_TAG_pointer_type && dwarf_hasattr(&type, DW_AT_type) != 0) ||
           text_attribute(type, DW_AT_name).starts_with("__class_");
}

Dwarf_Die element_of(Dwarf_Die type) {
    return dwarf_tag(&type) == DW_TAG_array_type ? type_of_entry(type).value_or(type) : type;
}

// The path to the first component that is allocatable or a pointer, such as "%grid%cells".
std::string component_with_address(Dwarf_Die type) {
    for (const Dwarf_Die& component : children_with_tag(element_of(type), DW_TAG_member)) {
        const std::optional<Dwarf_Die> own_type = type_of_entry(component);
        if (!own_type) continue;
        std::string path = "%" + text_attribute(component, DW_AT_name);
        if (holds_address(*own_type)) return path;
        if (const std::string rest = component_with_address(*own_type); !rest.empty())
            return path + rest;
    }
    return "";
}

FortranType::Base base_of(Dwarf_Die element) {
    using enum FortranType::Base;
    if (dwarf_tag(&element) == DW_TAG_string_type) return character;
    if (dwarf_tag(&element) == DW_TAG_structure_type)
        return text_attribute(element, DW_AT_name) == "gruppetto_varying" ? varying : derived;
    switch (constant_attribute(element, DW_AT_encoding).value_or(0)) {
        case DW_ATE_signed:
            return integer;
        case DW_ATE_boolean:
            return logical;
        case DW_ATE_float:
            return real;
        case DW_ATE_complex_float:
            return complex;
        default:
            return other;
    }
}

FortranType read_type(Dwarf_Die type) {
    const Dwarf_Die element = element_of(type);
    const auto size = constant_attribute(element, DW_AT_byte_size).value_or(0);
    FortranType read{base_of(element), static_cast<std::size_t>(size)};
    if (dwarf_tag(&type) != DW_TAG_array_type) return read;
    for (const Dwarf_Die& dimension : children_with_tag(type, DW_TAG_subrange_type))
        read.extents.push_back(extent_of(dimension));
    // Old code writes x(1) for x(*).
    if (!read.extents.empty() && read.extents.back() == 1)
        read.extents.back() = FortranType::any_extent;
    return read;
}

// Has no gaps if the place or the size of a component is not known.
FortranPadding padding_of(Dwarf_Die element) {
    constexpr std::size_t bytes_of_extended_real = 10;
    const std::size_t size = read_type(element).element_size;
    const std::string name = text_attribute(element, DW_AT_name);
    FortranPadding padding{size};
    if (name == "real(kind=10)") return {size, {{bytes_of_extended_real, size}}};
    if (name == "complex(kind=10)")
        return {size,
                {{bytes_of_extended_real, size / 2}, {size / 2 + bytes_of_extended_real, size}}};
    if (base_of(element) != FortranType::Base::derived) return padding;
    std::size_t end = 0;  // of the components so far
    for (const Dwarf_Die& component : children_with_tag(element, DW_TAG_member)) {
        const std::optional<Dwarf_Die> type = type_of_entry(component);
        const auto offset = constant_attribute(component, DW_AT_data_member_location);
        if (!type || !offset) return {};
        const FortranPadding inner = padding_of(element_of(*type));
        const FortranType read = read_type(*type);
        const auto start = static_cast<std::size_t>(*offset);
        if (read.element_size == 0 || start < end || start + read.bytes() > size) return {};
        if (start > end) padding.gaps.push_back({end, start});
        end = start + read.bytes();
        for (std::size_t at = start; at < end && !inner.gaps.empty(); at += inner.element_size) {
            for (const auto& gap : inner.gaps)
                padding.gaps.push_back({at + gap.start, at + gap.end});
        }
    }
    if (end > 0 && end < size) padding.gaps.push_back({end, size});
    return padding;
}

// It then lies in a register or in the procedure's own frame, and not behind an address.
bool is_passed_by_value(Dwarf_Die dummy, Dwarf_Addr start) {
    Dwarf_Attribute attribute;
    Dwarf_Op* steps = nullptr;
    std::size_t count = 0;
    if (dwarf_attr(&dummy, DW_AT_location, &attribute) == nullptr ||
        dwarf_getlocation_addr(&attribute, start, &steps, &count, 1) != 1 || count != 1)
        return false;
    const int step = steps->atom;
    return step == DW_OP_fbreg || step == DW_OP_regx || (step >= DW_OP_reg0 && step <= DW_OP_reg31);
}

FortranDummy read_dummy(Dwarf_Die entry, Dwarf_Addr start) {
    const std::string advice = "; give it a constant size, or use type(gruppetto_varying)";
    FortranDummy dummy{text_attribute(entry, DW_AT_name)};
    std::optional<Dwarf_Die> type = type_of_entry(entry);
    if (!type) return dummy;
    dummy.type = read_type(*type);
    Dwarf_Die element = element_of(*type);
    if (holds_address(*type)) {
        dummy.obstacle = "is of assumed shape, allocatable, a pointer or polymorphic" + advice;
    } else if (dummy.type.base == FortranType::Base::character &&
               dwarf_hasattr(&element, DW_AT_byte_size) == 0) {
        dummy.obstacle = "has no constant length" + advice;
    } else if (dummy.type.base == FortranType::Base::derived) {
        if (const std::string path = component_with_address(*type); !path.empty())
            dummy.obstacle =
                "has the allocatable or pointer component " + dummy.name + path + advice;
    } else if (dummy.type.base != FortranType::Base::other && is_passed_by_value(entry, start)) {
        dummy.obstacle = "has the attribute `value`";
    }
    if (dummy.obstacle.empty()) dummy.padding = padding_of(element);
    return dummy;
}

std::optional<Dwarf_Die> procedure_at(Dwarf* debug_info, Dwarf_Addr address) {
    struct Search {
        Dwarf_Addr address;
        std::optional<Dwarf_Die> found;
    } search{address, {}};
    const auto visit = [](Dwarf_Die* procedure, void* state) -> int {
        auto& [wanted, found] = *static_cast<Search*>(state);
        if (dwarf_haspc(procedure, wanted) != 1) return DWARF_CB_OK;
        found = *procedure;
        return DWARF_CB_ABORT;
    };
    if (Dwarf_Die unit; dwarf_addrdie(debug_info, address, &unit) != nullptr)
        dwarf_getfuncs(&unit, visit, &search, 0);
    return search.found;
}

std::optional<FortranSignature> signature_of(Dwarf_Die procedure, Dwarf_Addr start) {
    // What is also inlined somewhere, or optimised at link time, is declared in another entry.
    while (const auto origin = referred_by(procedure, DW_AT_abstract_origin)) procedure = *origin;
    Dwarf_Die unit;
    if (dwarf_diecu(&procedure, &unit, nullptr, nullptr) == nullptr) return {};
    if (!text_attribute(unit, DW_AT_producer).starts_with("GNU Fortran")) return FortranSignature{};
    FortranSignature signature{.is_function = type_of_entry(procedure).has_value()};
    for (const Dwarf_Die& entry : children_with_tag(procedure, DW_TAG_formal_parameter)) {
        // The compiler adds some, such as the length of a string.
        const std::string name = text_attribute(entry, DW_AT_name);
        if (!name.starts_with('_') && !name.starts_with('.'))
            signature.dummies.push_back(read_dummy(entry, start));
    }
    if (signature.dummies.empty()) return {};  // as with -g1
    return signature;
}

}  // namespace

std::optional<FortranSignature> read_signature(const void* procedure) {
    Dl_info symbol;
    link_map* object = nullptr;
    if (dladdr1(procedure, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0)
        return {};
    const char* const path = *object->l_name == '\0' ? "/proc/self/exe" : object->l_name;
    const Fd file(open(path, O_RDONLY | O_CLOEXEC));
    const std::unique_ptr<Dwarf, int (*)(Dwarf*)> debug_info(dwarf_begin(file.get(), DWARF_C_READ),
                                                             &dwarf_end);
    if (!debug_info) return {};
    const Dwarf_Addr start = reinterpret_cast<Dwarf_Addr>(procedure) - object->l_addr;
    const std::optional<Dwarf_Die> entry = procedure_at(debug_info.get(), start);
    return entry ? signature_of(*entry, start) : std::nullopt;
}

}  // namespace gruppetto
