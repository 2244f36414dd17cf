// The layout of a C++ type's saved bytes, in the forms of value_type.hpp.
#pragma once

#include <gruppetto/detail/codec.hpp>

namespace gruppetto::detail {

// Collects a description. It is in the library, so that no program has to compile it.
class TypeText {
public:
    using Describe = void (*)(TypeText& text);
    static void describe(ValueTypes& types, Describe input, Describe result);

    void add(const char* form);
    void add(const char* form, std::size_t number);
    // An extent of Eigen's.
    void add_extent(const char* before, int extent);
    // After a comma, unless it is the first in its brackets. `spelling` is a member_spelling or
    // null.
    void begin_member(const char* spelling);
    void add_padding(std::size_t bytes);
    // For a type that holds itself, which no text can describe.
    void give_up() { is_known_ = false; }

private:
    std::string text_;
    bool is_known_ = true;
};

// `is_raw` holds inside a value that is saved as it lies in memory. `Outer` are the aggregates
// around T.
template <class T, bool is_raw = Raw<T>, class... Outer>
void describe_type(TypeText& text);

template <class T>
constexpr const char* letter_of = std::is_same_v<T, bool>       ? "b"
                                  : std::is_floating_point_v<T> ? "f"
                                  : std::is_signed_v<T>         ? "i"
                                                                : "u";

template <class T>
void describe_scalar(TypeText& text) {
    if constexpr (std::is_enum_v<T>) {
        describe_scalar<std::underlying_type_t<T>>(text);
    } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, char8_t>) {
        text.add("c");
    } else if constexpr (std::is_same_v<T, long double> ||
                         (std::is_arithmetic_v<T> && sizeof(T) <= sizeof(double))) {
        text.add(letter_of<T>, sizeof(T));
    } else {
        text.add("o", sizeof(T));
    }
}

template <class T, std::size_t index>
constexpr const char* spelling_if_known() {
    if constexpr (HasAddressableMembers<T>) return member_spelling<T, index>;
    return nullptr;
}

// For a tuple, a variant, or an aggregate that is saved member by member.
template <class T, class... Outer, class... Part, std::size_t... index>
void describe_parts(TypeText& text, Types<Part...> /*parts*/,
                    std::index_sequence<index...> /*indices*/) {
    text.add(is_a<T, std::variant> ? "<" : "{");
    ((text.begin_member(spelling_if_known<T, index>()),
      describe_type<Part, Raw<Part>, T, Outer...>(text)),
     ...);
    text.add(is_a<T, std::variant> ? ">" : "}");
}

template <class T, class... Member, std::size_t... index>
void describe_raw_members(TypeText& text, Types<Member...> /*members*/,
                          std::index_sequence<index...> /*indices*/) {
    // Only addresses in it are taken.
    T* const room = std::allocator<T>().allocate(1);
    const auto offsets = detail::with_members(std::as_const(*room), [room](const auto&... members) {
        return std::array<std::size_t, sizeof...(Member)>{static_cast<std::size_t>(
            reinterpret_cast<const volatile char*>(std::addressof(members)) -
            reinterpret_cast<const volatile char*>(room))...};
    });
    std::allocator<T>().deallocate(room, 1);

    std::size_t end = 0;
    [[maybe_unused]] const auto add = [&](TypeText::Describe member, const char* spelling,
                                          std::size_t offset, std::size_t size) {
        if (offset < end) return text.give_up();  // members may overlap with [[no_unique_address]]
        text.add_padding(offset - end);
        text.begin_member(spelling);
        member(text);
        end = offset + size;
    };
    text.add("{");
    ((std::is_empty_v<Member> ? void()
                              : add(&describe_type<Member, true>, member_spelling<T, index>,
                                    offsets[index], sizeof(Member))),
     ...);
    text.add_padding(sizeof(T) - end);
    text.add("}");
}

template <class Dense, bool is_raw, class... Outer>
void describe_dense(TypeText& text) {
    if constexpr (Dense::IsVectorAtCompileTime) {
        text.add_extent("[", Dense::SizeAtCompileTime);
    } else {
        text.add_extent(Dense::IsRowMajor ? "[" : "(", Dense::RowsAtCompileTime);
        text.add_extent(",", Dense::ColsAtCompileTime);
    }
    text.add(Dense::IsVectorAtCompileTime || Dense::IsRowMajor ? "]" : ")");
    describe_type<typename Dense::Scalar, is_raw || Raw<typename Dense::Scalar>, Outer...>(text);
}

template <class... Part>
constexpr std::index_sequence_for<Part...> indices_of(Types<Part...> /*parts*/) {
    return {};
}

template <class T>
concept Duration = requires(T duration) {
    typename T::period;
    requires sizeof(duration.count()) == sizeof(T);
};

template <class T>
void describe_raw_class(TypeText& text) {
    if constexpr (std::is_empty_v<T>) {
        text.add("{_1}");
    } else if constexpr (Duration<T>) {
        describe_type<decltype(std::declval<T>().count()), true>(text);
    } else if constexpr (EigenRotation2D<T>) {
        describe_type<typename T::Scalar, true>(text);
    } else if constexpr (is_a<T, std::complex>) {
        text.add(std::is_floating_point_v<typename T::value_type> ? "z" : "o", sizeof(T));
    } else if constexpr (is_a<T, std::optional>) {
        text.add("?", sizeof(T));
        describe_type<std::remove_cv_t<typename T::value_type>, true>(text);
    } else if constexpr (HasAddressableMembers<T>) {
        describe_raw_members<T>(text, MemberTypes<T>(), indices_of(MemberTypes<T>()));
    } else {
        text.add("o", sizeof(T));
    }
}

template <class T, bool is_raw, class... Outer>
void describe_type(TypeText& text) {
    if constexpr (std::is_scalar_v<T>) {
        describe_scalar<T>(text);
    } else if constexpr (FixedArray<T>) {
        // An empty std::array has a byte all the same.
        if (is_raw && ArrayTraits<T>::size == 0) return text.add("{_1}");
        text.add("[", ArrayTraits<T>::size);
        text.add("]");
        describe_type<ElementOf<T>, is_raw, Outer...>(text);
    } else if constexpr (kind_of<T> == Kind::eigen) {
        describe_dense<DenseIn<T>, is_raw, Outer...>(text);
    } else if constexpr (is_raw) {
        describe_raw_class<T>(text);
    } else if constexpr (kind_of<T> == Kind::aggregate && (std::is_same_v<T, Outer> || ...)) {
        text.give_up();
    } else if constexpr (kind_of<T> == Kind::aggregate) {
        describe_parts<T, Outer...>(text, MemberTypes<T>(), indices_of(MemberTypes<T>()));
    } else if constexpr (kind_of<T> == Kind::tuple || kind_of<T> == Kind::variant) {
        using Parts = typename ArgumentsOf<T>::Type;
        describe_parts<T, Outer...>(text, Parts(), indices_of(Parts()));
    } else if constexpr (kind_of<T> == Kind::archived) {
        text.add("o*");
    } else {
        using Element = std::remove_cv_t<typename T::value_type>;
        text.add(kind_of<T> == Kind::optional ? "?" : "[*]");
        describe_type<Element, Raw<Element>, Outer...>(text);
    }
}

template <class Input, class Result>
void describe_values([[maybe_unused]] ValueTypes& types) {
    if constexpr (travels<Input> && travels<Result>) {
        TypeText::describe(types, &describe_type<Input>, &describe_type<Result>);
    }
}

}  // namespace gruppetto::detail
