// A value travels as the type that a kernel names. This check finds where that would leave behind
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

}  // namespace gruppetto::detail
