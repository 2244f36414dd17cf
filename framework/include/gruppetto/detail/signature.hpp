// What a kernel takes and returns, whichever kind of callable it is.
#pragma once

#include <gruppetto/detail/codec.hpp>
#include <gruppetto/task.hpp>

namespace gruppetto::detail {

template <class Parameter>
using Held = typename HeldFor<std::remove_cvref_t<Parameter>>::Type;

template <class Parameter>
constexpr bool is_task = std::is_same_v<std::remove_cvref_t<Parameter>, Task>;
template <class Parameter>
constexpr bool is_writable =
    std::is_reference_v<Parameter> && !std::is_const_v<std::remove_reference_t<Parameter>>;

enum class Flaw : std::uint8_t {
    none,
    unknown_parameters,
    no_input,
    task_not_last,
    abstract,
    writes_shared
};

// Takes the place of an abstract class, so that the compiler has nothing to say but the flaw.
struct AnyArgument {
    template <class... Any>
    AnyArgument(const Any&... /*any*/) {}
};
template <class T>
using Concrete = std::conditional_t<std::is_abstract_v<T>, AnyArgument, T>;

template <class Returned, class First, class... Rest>
struct Parameters {
    using Return = Concrete<typename HeldForResult<std::remove_cvref_t<Returned>>::Type>;
    using Input = Concrete<Held<First>>;
    // The input is the task's own, so a kernel may change it.
    using PassedInput = std::conditional_t<std::is_lvalue_reference_v<First>, Input&, Input&&>;
    using Later = std::tuple<Held<Rest>...>;

    static constexpr bool takes_task = (is_task<Rest> || ...);
    static constexpr std::size_t shared_count = sizeof...(Rest) - (takes_task ? 1 : 0);
    static constexpr Flaw flaw = [] {
        constexpr std::array<bool, sizeof...(Rest) + 1> tasks{false, is_task<Rest>...};
        if ((0 + ... + int{is_task<Rest>}) > int{tasks.back()}) return Flaw::task_not_last;
        if (std::is_same_v<Return, AnyArgument> || std::is_same_v<Input, AnyArgument> ||
            (std::is_abstract_v<Held<Rest>> || ...))
            return Flaw::abstract;
        return ((is_writable<Rest> && !is_task<Rest>) || ...) ? Flaw::writes_shared : Flaw::none;
    }();
};

// It has harmless types, so that the compiler has nothing to say but the flaw.
template <Flaw its_flaw>
struct Flawed : Parameters<int, int> {
    static constexpr Flaw flaw = its_flaw;
};

template <class Returned, class... All>
struct OfFunction : Flawed<Flaw::no_input> {};
template <class Returned, class First, class... Rest>
requires(!is_task<First>) struct OfFunction<Returned, First, Rest...>
    : Parameters<Returned, First, Rest...> {
};

// The object of a member function is its first shared argument. If the function takes no input, the
// object is the input.
template <class Returned, class Object, class... All>
struct OfMember : Parameters<Returned, Object, All...> {
    static constexpr bool object_is_input = true;
};
template <class Returned, class Object, class First, class... Rest>
requires(!is_task<First>) struct OfMember<Returned, Object, First, Rest...>
    : Parameters<Returned, First, Object, Rest...> {
    static constexpr bool object_is_input = false;
};

template <class Pointer>
struct MemberKinds {
    using AsMember = Flawed<Flaw::unknown_parameters>;
    using AsOperator = AsMember;
};
template <class Returned, class Object, class... All>
struct MemberKindsOf {
    using AsMember = OfMember<Returned, Object, All...>;
    using AsOperator = OfFunction<Returned, All...>;
};
template <class R, class Class, class... All, bool never_throws>
struct MemberKinds<R (Class::*)(All...) noexcept(never_throws)> : MemberKindsOf<R, Class&, All...> {
};
template <class R, class Class, class... All, bool never_throws>
struct MemberKinds<R (Class::*)(All...)& noexcept(never_throws)>
    : MemberKindsOf<R, Class&, All...> {};
template <class R, class Class, class... All, bool never_throws>
struct MemberKinds<R (Class::*)(All...) const noexcept(never_throws)>
    : MemberKindsOf<R, const Class&, All...> {};
template <class R, class Class, class... All, bool never_throws>
struct MemberKinds<R (Class::*)(All...) const& noexcept(never_throws)>
    : MemberKindsOf<R, const Class&, All...> {};

template <class Callable>
struct Signature : Flawed<Flaw::unknown_parameters> {};

template <class Returned, class... All, bool never_throws>
struct Signature<Returned (*)(All...) noexcept(never_throws)> : OfFunction<Returned, All...> {};

template <class Member>
requires std::is_member_function_pointer_v<Member>
struct Signature<Member> : MemberKinds<Member>::AsMember {
};

template <class T>
concept Functor = requires {
    &T::operator();
};
template <Functor T>
struct Signature<T> : MemberKinds<decltype(&T::operator())>::AsOperator {};

template <class T>
concept ConvertsToFunction = std::is_class_v<T> && !Functor<T> && requires(T callable) {
    requires std::is_pointer_v<decltype(+callable)>;
};
template <ConvertsToFunction T>
struct Signature<T> : Signature<decltype(+std::declval<T>())> {};

template <auto kernel>
using SignatureOf = Signature<std::remove_const_t<decltype(kernel)>>;

template <auto kernel>
using InputOf = typename SignatureOf<kernel>::Input;

// Each of these is false only after its one message.
template <Flaw flaw>
constexpr bool is_sound() {
    static_assert(
        flaw != Flaw::unknown_parameters,
        "gruppetto: a kernel is a function, a member function, or a lambda or functor with "
        "one operator(); write its parameters' types in place of auto");
    static_assert(flaw != Flaw::no_input,
                  "gruppetto: a kernel's first parameter is its input; add one, if only an int");
    static_assert(flaw != Flaw::task_not_last,
                  "gruppetto: write gruppetto::Task& as the kernel's last parameter");
    static_assert(flaw != Flaw::abstract,
                  "gruppetto: a kernel cannot take or return an abstract class, nor be its member; "
                  "write the derived class in its place, or a std::variant of such classes");
    static_assert(flaw != Flaw::writes_shared,
                  "gruppetto: tasks cannot change what they share; write const on the parameters "
                  "after the input and on a member function, and return what is new");
    return flaw == Flaw::none;
}

template <bool counts_match>
constexpr bool has_shared_arguments() {
    static_assert(counts_match,
                  "gruppetto: after the inputs, pass a member function's object, and then a shared "
                  "argument for each parameter between the kernel's input and its Task&");
    return counts_match;
}

// Stands in for any result, so that one message is all.
struct Refused {
    template <class T>
    operator T() const;
};
template <class... Any>
Refused refuse_kernel() {
    static_assert(sizeof(std::tuple<Any*...>) == 0,
                  "gruppetto: name the kernel as in map<function>(inputs, shared...) or "
                  "map<Functor{}>(...); it runs in another process and cannot capture, so pass "
                  "what it needs as shared arguments");
    return {};
}

// Calls `kernel(input, later...)`, or its equal for a member function.
template <auto kernel, class Input, class... Later>
decltype(auto) call_kernel(Input&& input, Later&... later) {
    if constexpr (!std::is_member_function_pointer_v<decltype(kernel)>) {
        auto callable = kernel;  // whose operator() need not be const
        return callable(std::forward<Input>(input), later...);
    } else if constexpr (SignatureOf<kernel>::object_is_input) {
        return (input.*kernel)(later...);
    } else {
        return [&](const auto& object, auto&... rest) -> decltype(auto) {
            return (object.*kernel)(std::forward<Input>(input), rest...);
        }(later...);
    }
}

}  // namespace gruppetto::detail
