// A value travels as the type that a kernel names. These checks find where that would leave behind
// what a derived class adds.
#pragma once

#include <gruppetto/detail/type_kinds.hpp>

#include <functional>
#include <typeinfo>

namespace gruppetto::detail {

[[noreturn]] void throw_sliced(const std::type_info& derived, const std::type_info& base);

// Throws if `value`, sent as a Wanted, would lose its overrides.
template <class Wanted, class Given>
void check_not_sliced([[maybe_unused]] const Given& value) {
    if constexpr (is_a<Given, std::reference_wrapper>) {
        check_not_sliced<Wanted>(value.get());
    } else if constexpr (std::is_polymorphic_v<Wanted> && std::is_base_of_v<Wanted, Given>) {
        if (typeid(value) != typeid(Wanted)) throw_sliced(typeid(value), typeid(Wanted));
    } else if constexpr (is_a<Wanted, std::optional> && is_a<Given, std::optional>) {
        if (value) check_not_sliced<Wanted>(*value);
    } else if constexpr (is_a<Wanted, std::optional>) {
        check_not_sliced<typename Wanted::value_type>(value);
    } else if constexpr (is_a<Wanted, std::variant> && std::is_polymorphic_v<Given>) {
        std::visit([&]<class Chosen>(const Chosen&) { check_not_sliced<Chosen>(value); },
                   Wanted(value));
    } else if constexpr (Tuple<Wanted> && Tuple<Given>) {
        constexpr std::size_t count = std::tuple_size_v<Wanted>;
        if constexpr (count == std::tuple_size_v<Given>) {
            [&]<std::size_t... index>(std::index_sequence<index...>) {
                (check_not_sliced<std::tuple_element_t<index, Wanted>>(std::get<index>(value)),
                 ...);
            }
            (std::make_index_sequence<count>());
        }
    }
}

template <class Member, class Class>
Class* class_of(Member Class::*member);

// The class that declares T's public `serialize`, or T if that cannot be told.
template <class T>
auto* serialize_owner() {
    if constexpr (requires { detail::class_of(&T::template serialize<OutArchive>); }) {
        return decltype(detail::class_of(&T::template serialize<OutArchive>))();
    } else if constexpr (requires { detail::class_of(&T::serialize); }) {
        return decltype(detail::class_of(&T::serialize))();
    } else {
        return static_cast<T*>(nullptr);
    }
}

template <class T, std::size_t count>
struct Extended : T {
    std::array<char, count> more;
};

// Small members may lie in the padding at the end of the base. They then leave less of it to a
// further class.
template <class T, class Base, std::size_t... count>
constexpr bool adds_members(std::index_sequence<count...> /*counts*/) {
    if constexpr (sizeof(T) > sizeof(Base) || std::is_final_v<T>) {
        return sizeof(T) > sizeof(Base);
    } else {
        return ((sizeof(Extended<T, count + 1>) > sizeof(Extended<Base, count + 1>)) || ...);
    }
}

// A Base<T> may cast itself to T, and so save all of it.
template <class Base, class T>
constexpr bool knows_derived = false;
template <template <class...> class Base, class... Argument, class T>
constexpr bool knows_derived<Base<Argument...>, T> = (std::is_same_v<Argument, T> || ...);

template <class T>
constexpr bool outgrows_its_serialize() {
    if constexpr (SerializesItself<T>) {
        using Base = std::remove_pointer_t<decltype(serialize_owner<T>())>;
        if constexpr (!std::is_same_v<Base, T> && !knows_derived<Base, T>) {
            return adds_members<T, Base>(std::make_index_sequence<alignof(Base)>());
        }
    }
    return false;
}

}  // namespace gruppetto::detail
