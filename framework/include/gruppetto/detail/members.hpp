// The members of an aggregate. They are counted by trying brace lists, and reached by a structured
// binding. A binding that does not fit is an error and not a false condition, so whatever could
// make it fail is ruled out first.
#pragma once

#include <gruppetto/detail/member_lists.hpp>

#include <string_view>
#include <type_traits>
#include <utility>

namespace gruppetto::detail {

template <class... Each>
struct Types {};

// Stand-ins for a member's value in a brace list.
struct AnyValue {
    template <class T>
    operator T() const&&;
    template <class T>
    operator T&() const&;
};
// The conversion is private rather than absent, or the list would go on inside that member.
template <class Excluded>
class AnyBut {
    template <class T>
    requires(Excluded::template matches<T>) operator T() const;

public:
    template <class T>
    operator T() const;
};
struct Nothing {
    template <class T>
    static constexpr bool matches = false;
};

template <class Derived>
struct BaseOf {
    template <class T>
    static constexpr bool matches = std::is_base_of_v<T, Derived>;
};
template <class Derived>
struct BaseWithMembersOf {
    template <class T>
    static constexpr bool matches = std::is_base_of_v<T, Derived> && !std::is_empty_v<T>;
};
struct WithoutDefault {
    template <class T>
    static constexpr bool matches = !std::is_default_constructible_v<T>;
};

template <class T>
constexpr bool is_unnamed() {
    const std::string_view text = __PRETTY_FUNCTION__;
    // GCC ends in "<unnamed union>]", and Clang in "(anonymous union at FILE:LINE:COLUMN)]".
    return text.ends_with("<unnamed union>]") || text.ends_with("<unnamed struct>]") ||
           (text.ends_with(")]") && text.find("(anonymous ") != std::string_view::npos);
}
// GCC does not tell an anonymous struct, which cannot be bound, from the type of `struct {} grid`.
// A trivially copyable aggregate travels without being bound, so there it is safer not to try.
template <class Owner>
struct AnonymousIn {
    template <class T>
    static constexpr bool matches = (std::is_union_v<T> ||
                                     (std::is_class_v<T> && std::is_trivially_copyable_v<Owner>)) &&
                                    is_unnamed<T>();
};

constexpr std::size_t uncounted = most_members + 1;

// Two ways to fill T's brace list, which has a place for each base and each member.

// Empty braces take one member each, also if that is an array. But each needs a default value.
template <class T>
struct FilledWithBraces {
    template <std::size_t place, class Probe>
    static constexpr bool takes = BraceList<place>::template fits<T, Probe>;

    template <std::size_t found = 0>
    static constexpr std::size_t count() {
        if constexpr (found < most_members && BraceList<found + 1>::template fits<T>) {
            return count<found + 1>();
        } else {
            return BraceList<found>::template fits<T> && !takes<found, AnyValue> ? found
                                                                                 : uncounted;
        }
    }
};

// Stand-ins suit members without a default value, but would count each element of an array.
template <class T>
struct FilledWithStandIns {
    template <std::size_t>
    using StandIn = AnyValue;
    template <class... Probe, std::size_t... before, std::size_t... after>
    static constexpr bool fits(std::index_sequence<before...> /*before*/,
                               std::index_sequence<after...> /*after*/) {
        return requires {
            T{StandIn<before>{}..., Probe{}..., StandIn<after>{}...};
        };
    }
    template <std::size_t... before, std::size_t... after>
    static constexpr bool fits_around_braces(std::index_sequence<before...> /*before*/,
                                             std::index_sequence<after...> /*after*/) {
        return requires {
            T{StandIn<before>{}..., {}, StandIn<after>{}...};
        };
    }
    template <std::size_t length>
    static constexpr std::make_index_sequence<length> run{};

    template <std::size_t tried = most_members + 1>
    static constexpr std::size_t longest() {
        if constexpr (fits<>(run<tried>, run<0>)) {
            return tried;
        } else if constexpr (tried == 0) {
            return uncounted;
        } else {
            return longest<tried - 1>();
        }
    }
    template <std::size_t place, class Probe>
    static constexpr bool takes = fits<Probe>(run<place>, run<longest() - place - 1>);

    // Braces in the place of an array's first element leave too many stand-ins behind them.
    template <std::size_t... place>
    static constexpr bool has_no_array(std::index_sequence<place...> /*places*/) {
        return ((fits_around_braces(run<place>, run<sizeof...(place) - place - 1>) ||
                 !takes<place, AnyBut<WithoutDefault>>)&&...);
    }
    static constexpr std::size_t count() {
        if constexpr (longest() == uncounted) {
            return uncounted;
        } else {
            return has_no_array(run<longest()>) ? longest() : uncounted;
        }
    }
};

// `count` is that of T's own members, or `uncounted` if they cannot be bound.
struct Makeup {
    std::size_t bases = 0;
    std::size_t count = uncounted;
};

template <class Filled, class Wanted, std::size_t... place>
constexpr std::size_t places_of = (std::size_t{0} + ... +
                                   std::size_t{Filled::template takes<place, AnyBut<Nothing>> &&
                                               !Filled::template takes<place, AnyBut<Wanted>>});

template <class T, class Filled, std::size_t... place>
constexpr Makeup makeup_from(std::index_sequence<place...> /*places*/) {
    constexpr std::size_t bases = places_of<Filled, BaseOf<T>, place...>;
    if constexpr (bases > 0) {
        if (places_of<Filled, BaseWithMembersOf<T>, place...> != 0) return {};
    }
    if (places_of<Filled, AnonymousIn<T>, place...> != 0) return {};
    return {bases, sizeof...(place) - bases};
}

// With a tuple_size, a binding would call the type's own get().
template <class T>
concept BindableAggregate = std::is_class_v<T> && std::is_aggregate_v<T> && !requires {
    std::tuple_size<T>::value;
};
template <class Filled>
concept Counts = Filled::count()
!= uncounted;

template <class T>
constexpr Makeup find_makeup() {
    using Braces = FilledWithBraces<T>;
    using StandIns = FilledWithStandIns<T>;
    if constexpr (BindableAggregate<T>) {
        if constexpr (Counts<Braces>) {
            return makeup_from<T, Braces>(std::make_index_sequence<Braces::count()>());
        } else if constexpr (Counts<StandIns>) {
            return makeup_from<T, StandIns>(std::make_index_sequence<StandIns::count()>());
        }
    }
    return {};
}

template <class T>
constexpr Makeup makeup_of = find_makeup<T>();

template <class T>
concept HasMembers = makeup_of<T>
.count != uncounted;

// `visit` must take a bit-field by const reference, and then gets a copy.
template <class T, class Visit>
constexpr auto with_members(T& value, Visit visit) {
    return Binding<makeup_of<std::remove_const_t<T>>.count>::apply(value, visit);
}

struct ListTypes {
    template <class... Member>
    constexpr Types<std::remove_cv_t<Member>...> operator()(const Member&... /*members*/) const {
        return {};
    }
};

// Without const and references.
template <class T>
using MemberTypes = decltype(detail::with_members(std::declval<const T&>(), ListTypes()));

// A T that is never made, but whose members have addresses at compile time.
template <class T>
union Unborn {
    constexpr Unborn() : nothing() {}
    constexpr ~Unborn() {}  // NOLINT(modernize-use-equals-default): that would be deleted

    mutable char nothing;  // so that where GCC emits the object, it takes no room in the file
    T value;
};
#ifdef __clang__  // for which it is no literal type unless T is one
template <class T>
[[clang::no_destroy]] inline const Unborn<T> unborn;
#else
template <class T>
inline constexpr Unborn<T> unborn;
#endif

// False for bit-fields and references, as binding those reads the object.
template <class T>
concept HasAddressableMembers = HasMembers<T> && requires {
    typename std::bool_constant<(detail::with_members(unborn<T>.value, ListTypes()), true)>;
};

template <class T>
concept HasReferenceMember = HasMembers<T> && !BraceList<0>::fits<T> &&
                             !std::is_move_assignable_v<T> && !HasAddressableMembers<T>;

template <std::size_t index>
struct PickAddress {
    template <class First, class... Rest>
    constexpr auto operator()(const First& first, const Rest&... rest) const {
        if constexpr (index == 0) {
            return __builtin_addressof(first);
        } else {
            return PickAddress<index - 1>()(rest...);
        }
    }
};

// Clang takes the address of a member as a template argument only inside a class.
template <class Pointer>
struct Wrapped {
    Pointer address;
};
template <class Pointer>
Wrapped(Pointer) -> Wrapped<Pointer>;

template <auto member>
constexpr auto spelling_of() {
    return static_cast<const char*>(__PRETTY_FUNCTION__);
}

// The compiler's text for the member's address, which ends in its name and some brackets.
template <class T, std::size_t index>
constexpr const char* member_spelling =
    spelling_of<Wrapped{detail::with_members(unborn<T>.value, PickAddress<index>())}>();

}  // namespace gruppetto::detail
