// The way in which each type travels. A resume knows a task by its bytes, so a type that has
// travelled in a release keeps its kind.
#pragma once

#include <gruppetto/detail/archives.hpp>
#include <gruppetto/detail/eigen_types.hpp>
#include <gruppetto/detail/members.hpp>

#include <array>
#include <complex>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <list>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

namespace gruppetto::detail {

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept Pointer = std::is_pointer_v<T> || std::is_member_pointer_v<T> ||
    (std::is_class_v<T> &&
     (std::ranges::borrowed_range<T> || std::ranges::view<T> || std::input_iterator<T> ||
      is_a<T, std::reference_wrapper> || is_a<T, std::initializer_list>));

template <class T>
concept Tuple = is_a<T, std::pair> || is_a<T, std::tuple>;

// For a std::array or a C array.
template <class T>
struct ArrayTraits {};
template <class Each, std::size_t count>
struct ArrayTraits<std::array<Each, count>> {
    using Element = std::remove_cv_t<Each>;
    static constexpr std::size_t size = count;
};
template <class Each, std::size_t count>
struct ArrayTraits<Each[count]> : ArrayTraits<std::array<Each, count>> {};
template <class T>
using ElementOf = typename ArrayTraits<T>::Element;
template <class T>
concept FixedArray = requires {
    typename ElementOf<T>;
};

// The containers are listed by name, because a user's class that looks like a container may hold
// more than its elements.
template <class T>
concept Container = is_a<T, std::vector> || is_a<T, std::basic_string> || is_a<T, std::deque> ||
    is_a<T, std::list> || is_a<T, std::forward_list> || is_a<T, std::set> ||
    is_a<T, std::multiset> || is_a<T, std::map> || is_a<T, std::multimap> ||
    is_a<T, std::unordered_set> || is_a<T, std::unordered_multiset> ||
    is_a<T, std::unordered_map> || is_a<T, std::unordered_multimap>;

// Types that are saved as raw bytes. An optional or a variant is so only as a member of a struct.
template <class T>
constexpr bool is_plain = std::is_trivially_copyable_v<T> && !SerializesItself<T> && !Tuple<T> &&
                          !is_a<T, std::optional> && !is_a<T, std::variant>;
template <FixedArray T>
constexpr bool is_plain<T> = is_plain<ElementOf<T>>;

enum class Kind : std::uint8_t {
    pointer,
    plain,
    tuple,
    optional,
    variant,
    path,
    array,
    container,
    archived,
    eigen,
    aggregate,
    unknown
};

template <class T>
constexpr Kind find_kind() {
    // clang-format off
    if constexpr (Pointer<T>) return Kind::pointer;
    else if constexpr (is_plain<T>) return Kind::plain;
    else if constexpr (Tuple<T>) return Kind::tuple;
    else if constexpr (is_a<T, std::optional>) return Kind::optional;
    else if constexpr (is_a<T, std::variant>) return Kind::variant;
    else if constexpr (std::is_same_v<T, std::filesystem::path>) return Kind::path;
    else if constexpr (FixedArray<T>) return Kind::array;
    else if constexpr (Container<T>) return Kind::container;
    else if constexpr (Archived<T>) return Kind::archived;
    else if constexpr (EigenValue<T>) return Kind::eigen;
    else if constexpr (HasMembers<T>) return Kind::aggregate;
    else return Kind::unknown;
    // clang-format on
}

template <class T>
constexpr Kind kind_of = find_kind<T>();

// Whether the value's bytes in memory are those that it is saved as, with no padding among them.
template <class T>
constexpr bool is_flat();

template <class T, class... Member>
constexpr bool is_filled_by_flat(Types<Member...> /*members*/) {
    return (std::size_t{0} + ... + sizeof(Member)) == sizeof(T) && (is_flat<Member>() && ...);
}

template <class T>
constexpr bool is_flat() {
    if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) <= sizeof(double);
    } else if constexpr (is_a<T, std::complex>) {
        return is_flat<typename T::value_type>();
    } else if constexpr (FixedArray<T>) {
        return ArrayTraits<T>::size > 0 && is_flat<ElementOf<T>>();
    } else if constexpr (kind_of<T> == Kind::eigen) {
        using Scalar = typename DenseIn<T>::Scalar;
        constexpr int size = DenseIn<T>::SizeAtCompileTime;
        return size > 0 && sizeof(T) == std::size_t(size) * sizeof(Scalar) && is_flat<Scalar>();
    } else if constexpr (kind_of<T> == Kind::plain && std::has_unique_object_representations_v<T>) {
        return true;
    } else if constexpr (kind_of<T> == Kind::plain || kind_of<T> == Kind::aggregate) {
        if constexpr (HasAddressableMembers<T>) return is_filled_by_flat<T>(MemberTypes<T>());
    }
    return false;
}

// Types that are saved and loaded as one block of their own size.
template <class T>
concept Raw = is_plain<T> ||(is_flat<T>() && std::is_default_constructible_v<T>);

// Containers that are saved as a count followed by the raw bytes of their elements.
template <class T>
concept Numbers = Container<T> && std::ranges::contiguous_range<T> &&
    is_flat<typename T::value_type>() && std::is_default_constructible_v<typename T::value_type>;

}  // namespace gruppetto::detail
