// What keeps a type from travelling, however deep inside it, and the one message about that.
#pragma once

#include <gruppetto/detail/slicing.hpp>
#include <gruppetto/detail/type_kinds.hpp>

#include <memory>

namespace gruppetto::detail {

enum class Obstacle : std::uint8_t {
    none,
    pointer,
    function,
    bound_to_process,
    abstract,
    no_default,
    unbound_members,
    no_way
};

// `Part` is named in the compiler's lines before the message.
template <Obstacle its_obstacle, class Part = void>
struct Finding {
    static constexpr Obstacle obstacle = its_obstacle;

    // Keeps the first that has an obstacle.
    template <class Other>
    std::conditional_t<obstacle == Obstacle::none, Other, Finding> operator|(Other) const;
};
using NoObstacle = Finding<Obstacle::none>;

template <class T>
struct ArgumentsOf;
template <template <class...> class Template, class... Argument>
struct ArgumentsOf<Template<Argument...>> {
    using Type = Types<std::remove_cv_t<Argument>...>;
};

// Where members cannot be bound, a struct holds a pointer if some place in its brace list accepts
// an object that converts only to pointers.
struct AnyLeaf {
    template <class T>
    requires(!std::is_aggregate_v<T>) operator T() const;
};
struct AnyPointer {
    template <class T>
    requires(Pointer<T> && !std::is_member_pointer_v<T>) operator T() const;
};
template <class T, class... Leaves>
constexpr bool takes_pointer() {
    if constexpr (requires { T{Leaves{}..., AnyPointer{}}; }) {
        return true;
    } else if constexpr (sizeof...(Leaves) < most_members && requires {
                             T{Leaves{}..., AnyLeaf{}};
                         }) {
        return takes_pointer<T, Leaves..., AnyLeaf>();
    }
    return false;
}

// For what is saved as raw bytes.
template <class T>
constexpr bool holds_pointer();

template <class... Part>
constexpr bool any_holds_pointer(Types<Part...> /*parts*/) {
    return (holds_pointer<Part>() || ...);
}

template <class T>
constexpr bool holds_pointer() {
    if constexpr (std::is_scalar_v<T>) {
        return std::is_pointer_v<T>;
    } else if constexpr (Pointer<T> || HasReferenceMember<T>) {
        return true;
    } else if constexpr (FixedArray<T>) {
        return holds_pointer<ElementOf<T>>();
    } else if constexpr (is_a<T, std::optional> || is_a<T, std::variant>) {
        return any_holds_pointer(typename ArgumentsOf<T>::Type());
    } else if constexpr (HasMembers<T>) {
        return any_holds_pointer(MemberTypes<T>());
    } else if constexpr (std::is_aggregate_v<T>) {
        return takes_pointer<T>();
    }
    return false;
}

// `Outer` are the aggregates around T. One may hold more of its own type, as a tree does.
template <class T, class... Outer>
auto find_obstacle();

template <class... Outer, class... Part>
auto find_among(Types<Part...> /*parts*/)
    -> decltype((NoObstacle() | ... | find_obstacle<Part, Outer...>()));

template <bool holds, Obstacle obstacle, class Part>
using FindingIf = std::conditional_t<holds, Finding<obstacle, Part>, NoObstacle>;

template <class T>
using IfImmovable = FindingIf<!std::is_move_constructible_v<T>, Obstacle::bound_to_process, T>;

template <class T>
auto find_in_plain() {
    if constexpr (FixedArray<T>) {
        return find_in_plain<ElementOf<T>>();
    } else if constexpr (holds_pointer<T>()) {
        return Finding<Obstacle::pointer, T>();
    } else {
        return IfImmovable<T>();
    }
}

// Known by their form, so that no program pays for their headers.
template <class T>
concept ThreadOrStream = requires(T& thread) {
    thread.joinable();
}
|| requires(T& stream) {
    stream.rdbuf();
};

template <class T>
auto find_in_unknown() {
    if constexpr (std::is_reference_v<T> || EigenExpression<T> || is_a<T, std::unique_ptr> ||
                  is_a<T, std::shared_ptr> || is_a<T, std::weak_ptr>) {
        return Finding<Obstacle::pointer, T>();
    } else if constexpr (is_a<T, std::function>) {
        return Finding<Obstacle::function, T>();
    } else if constexpr (ThreadOrStream<T> || !std::is_move_constructible_v<T>) {
        return Finding<Obstacle::bound_to_process, T>();
    } else {
        return Finding < std::is_aggregate_v<T> ? Obstacle::unbound_members : Obstacle::no_way,
               T > ();
    }
}

template <class T>
using IfWithoutDefault = FindingIf<!BraceList<0>::fits<T> && !std::is_default_constructible_v<T>,
                                   Obstacle::no_default, T>;

template <class T, class... Outer>
auto find_obstacle() {
    constexpr Kind kind = kind_of<T>;
    if constexpr (kind == Kind::plain) {
        return find_in_plain<T>();
    } else if constexpr (kind == Kind::path || (std::is_same_v<T, Outer> || ...)) {
        return NoObstacle();
    } else if constexpr (kind == Kind::tuple || kind == Kind::optional || kind == Kind::variant) {
        return decltype(find_among<Outer...>(typename ArgumentsOf<T>::Type()))();
    } else if constexpr (kind == Kind::array) {
        return decltype(find_obstacle<ElementOf<T>, Outer...>() |
                        IfWithoutDefault<ElementOf<T>>())();
    } else if constexpr (kind == Kind::container) {
        return find_obstacle<typename T::value_type, Outer...>();
    } else if constexpr (std::is_abstract_v<T>) {
        return Finding<Obstacle::abstract, T>();
    } else if constexpr (kind == Kind::archived) {
        return decltype(IfWithoutDefault<T>() | IfImmovable<T>())();
    } else if constexpr (kind == Kind::eigen) {
        return find_obstacle<typename DenseIn<T>::Scalar, Outer...>();
    } else if constexpr (kind == Kind::pointer || HasReferenceMember<T>) {
        return Finding<Obstacle::pointer, T>();
    } else if constexpr (kind == Kind::aggregate) {
        return decltype(find_among<T, Outer...>(MemberTypes<T>()))();
    } else {
        return find_in_unknown<T>();
    }
}

// Says nothing. Code that has more to do with a T than to save and load it can test this, and else
// call refuse<T>() alone.
template <class T>
constexpr bool travels = decltype(find_obstacle<T>())::obstacle == Obstacle::none;

template <class Value, Obstacle obstacle, class Part>
void tell(Finding<obstacle, Part> /*finding*/) {
    static_assert(obstacle != Obstacle::pointer,
                  "gruppetto: pointers and views mean nothing in another process; pass the data "
                  "itself, as a std::vector, std::string or Eigen::Matrix");
    static_assert(
        obstacle != Obstacle::function,
        "gruppetto: a std::function cannot travel; send its parameters, with an enum or a "
        "std::variant of functors that says which function the kernel is to call");
    static_assert(
        obstacle != Obstacle::bound_to_process,
        "gruppetto: a mutex, atomic, thread or stream, and whatever cannot be moved, stays "
        "in its process; make such a member static, or a variable of the kernel");
    static_assert(obstacle != Obstacle::abstract,
                  "gruppetto: an abstract class cannot be made where it arrives; send the derived "
                  "class, or a std::variant of such classes");
    static_assert(obstacle != Obstacle::no_default,
                  "gruppetto: a value is made before it is loaded; give this type a public default "
                  "constructor");
    static_assert(obstacle != Obstacle::unbound_members,
                  "gruppetto: this struct has a base with members, an anonymous union, over 64 "
                  "members, or a C array beside a member without a default; give it "
                  "`template <class Archive> void serialize(Archive& a, unsigned) { a & x & y; }`");
    static_assert(obstacle != Obstacle::no_way,
                  "gruppetto: this type has no way to travel; make it a struct of public members "
                  "without constructors, or give it "
                  "`template <class Archive> void serialize(Archive& a, unsigned) { a & x & y; }`");
}

// The compiler reports it once for each T, however often it is called.
template <class T>
[[noreturn]] void refuse() {
    detail::tell<T>(decltype(find_obstacle<T>())());
    __builtin_unreachable();
}

}  // namespace gruppetto::detail
