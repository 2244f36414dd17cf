// Zeroes what an optional or a variant does not use of its room, inside a struct that is saved as
// it lies in memory. Those bytes hold an earlier value, or whatever lay there before.
#pragma once

#include <gruppetto/detail/padding.hpp>
#include <gruppetto/detail/type_kinds.hpp>

#include <memory>

namespace gruppetto::detail {

// A choice is an optional or a variant: room for its largest value, and behind that a byte that
// says which it holds.
template <class T>
constexpr std::size_t room_in = 0;
template <class Value>
constexpr std::size_t room_in<std::optional<Value>> = sizeof(Value);
template <class... Value>
constexpr std::size_t room_in<std::variant<Value...>> = sizeof(std::variant<Value...>) -
                                                        alignof(std::variant<Value...>);

template <class T>
constexpr bool holds_choice();

template <class... Member>
constexpr bool any_holds_choice(Types<Member...> /*members*/) {
    return (holds_choice<Member>() || ...);
}

template <class T>
constexpr bool holds_choice() {
    if constexpr (room_in<T> != 0) {
        return true;
    } else if constexpr (FixedArray<T>) {
        return holds_choice<ElementOf<T>>();
    } else if constexpr (HasMembers<T>) {
        return any_holds_choice(MemberTypes<T>());
    }
    return false;
}

// Zeroes the padding as well. `copy` is aligned for T.
template <class T>
void copy_used_bytes(const T& value, char* copy) {
    // To where the part lies in the value.
    [[maybe_unused]] const auto copy_part = [&]<class Part>(const Part& part) {
        if constexpr (!std::is_empty_v<Part>) {
            const auto& plain = const_cast<const std::remove_volatile_t<Part>&>(part);
            const auto offset = reinterpret_cast<const char*>(std::addressof(plain)) -
                                reinterpret_cast<const char*>(std::addressof(value));
            detail::copy_used_bytes(plain, copy + offset);
        }
    };
    if constexpr (is_flat<T>()) {
        std::memcpy(copy, static_cast<const void*>(std::addressof(value)), sizeof(T));
    } else if constexpr (std::is_array_v<T>) {
        for (const auto& element : value) copy_part(element);
    } else if constexpr (!holds_choice<T>()) {
        copy_without_padding(value, copy);
    } else if constexpr (room_in<T> != 0) {
        std::memset(copy, 0, sizeof(T));
        copy[room_in<T>] = reinterpret_cast<const char*>(&value)[room_in<T>];
        if constexpr (is_a<T, std::variant>) {
            std::visit(copy_part, value);
        } else if (value) {
            copy_part(*value);
        }
    } else if constexpr (FixedArray<T>) {
        std::memset(copy, 0, sizeof(T));  // an empty std::array has a byte all the same
        for (const auto& element : value) copy_part(element);
    } else if constexpr (HasAddressableMembers<T>) {
        std::memset(copy, 0, sizeof(T));
        detail::with_members(value, [&](const auto&... members) { (copy_part(members), ...); });
    } else {
        // A bit-field has no address, so the whole is copied, and then the choices once more.
        copy_without_padding(value, copy);
        const auto copy_choices = [&]<class Member>(const Member& member) {
            if constexpr (holds_choice<Member>()) copy_part(member);
        };
        detail::with_members(value, [&](const auto&... members) { (copy_choices(members), ...); });
    }
}

}  // namespace gruppetto::detail
