// Users' values as bytes. Plain values and the standard containers are written directly, which is
// fast and lets containers hold plain structs; everything else goes through Boost.Serialization.
#pragma once

#include <gruppetto/detail/arrays.hpp>
#include <gruppetto/detail/padding.hpp>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/array.hpp>
#include <boost/serialization/complex.hpp>
#include <boost/serialization/deque.hpp>
#include <boost/serialization/forward_list.hpp>
#include <boost/serialization/library_version_type.hpp>
#include <boost/serialization/list.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/set.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/unordered_set.hpp>
#include <boost/serialization/valarray.hpp>
#include <boost/serialization/vector.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <list>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <variant>

namespace gruppetto::detail {

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept Pointer = std::is_pointer_v<T> || std::is_member_pointer_v<T> ||
    std::ranges::borrowed_range<T> || std::ranges::view<T> || std::input_iterator<T> ||
    is_a<T, std::reference_wrapper> || is_a<T, std::initializer_list>;

// A struct holds a pointer if some place in its brace list accepts an object that converts only to
// pointers.
struct AnyLeaf {
    template <class T>
    requires(!std::is_aggregate_v<T>) operator T() const;
};
struct AnyPointer {
    template <class T>
    requires(Pointer<T> && !std::is_member_pointer_v<T>) operator T() const;
};
template <class T, class... Leaves>
constexpr bool holds_pointer() {
    if constexpr (!std::is_aggregate_v<T> ||
                  sizeof...(Leaves) == 64) {  // NOLINT(bugprone-branch-clone)
        return false;
    } else if constexpr (requires { T{Leaves{}..., AnyPointer{}}; }) {
        return true;
    } else if constexpr (requires { T{Leaves{}..., AnyLeaf{}}; }) {
        return holds_pointer<T, Leaves..., AnyLeaf>();
    } else {
        return false;
    }
}

template <class T>
concept Tuple = is_a<T, std::pair> || is_a<T, std::tuple>;
template <class T>
concept SerializesItself = requires(T value, boost::archive::binary_oarchive& archive) {
    value.serialize(archive, 0U);
};
template <class T>
constexpr bool is_array = false;
template <class Element, std::size_t size>
constexpr bool is_array<std::array<Element, size>> = true;

// The containers are listed by name, because a user's class that looks like a container may hold
// more than its elements.
template <class T>
concept Container = is_a<T, std::vector> || is_a<T, std::basic_string> || is_a<T, std::deque> ||
    is_a<T, std::list> || is_a<T, std::forward_list> || is_a<T, std::set> ||
    is_a<T, std::multiset> || is_a<T, std::map> || is_a<T, std::multimap> ||
    is_a<T, std::unordered_set> || is_a<T, std::unordered_multiset> ||
    is_a<T, std::unordered_map> || is_a<T, std::unordered_multimap>;

// Containers that are saved as a count followed by the raw bytes of their elements.
template <class T>
concept Numbers = Container<T> && std::ranges::contiguous_range<T> &&
                  std::is_arithmetic_v<typename T::value_type> &&
                  sizeof(typename T::value_type) <= sizeof(double);

template <Numbers T>
std::string_view bytes_of(const T& numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(numbers[0])};
}

// Types that are saved as raw bytes. Optionals and variants are not: their unused bytes would
// become part of the task's identity.
template <class T>
constexpr bool is_plain = std::is_trivially_copyable_v<T> && !SerializesItself<T> && !Tuple<T> &&
                          !is_a<T, std::optional> && !is_a<T, std::variant>;
template <class Element, std::size_t size>
constexpr bool is_plain<std::array<Element, size>> = is_plain<Element>;

constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;
// The largest value that is put on the stack.
constexpr std::size_t largest_local = 65536;

template <class T>
constexpr ItemFormat format_of{is_plain<T> && sizeof(T) <= largest_local ? std::uint32_t{sizeof(T)}
                                                                         : 0};

template <class T>
void save_plain(std::string& out, const T& value) {
    static_assert(!Pointer<T> && !holds_pointer<T>(),
                  "gruppetto: pointers and views mean nothing in another process; pass the data "
                  "itself, as a std::vector or std::string");
    // A resume recognises a task by these bytes, so they must not include stray padding.
    if constexpr (std::has_unique_object_representations_v<T> || std::is_same_v<T, double>) {
        out.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else if constexpr (sizeof(T) <= largest_local) {
        alignas(T) std::array<char, sizeof(T)> copy;
        copy_without_padding(value, copy.data());
        out.append(copy.data(), sizeof(T));
    } else {
        struct alignas(T) Storage {
            std::array<char, sizeof(T)> bytes;
        };
        const auto copy = std::make_unique<Storage>();
        copy_without_padding(value, copy->bytes.data());
        out.append(copy->bytes.data(), sizeof(T));
    }
}

// `out` is a std::string, or Pieces.
template <class Out, class T>
void save(Out& out, const T& value) {
    if constexpr (is_plain<T> || Pointer<T>) {
        save_plain(copies_in(out), value);
    } else if constexpr (Tuple<T>) {
        std::apply([&](const auto&... parts) { (detail::save(out, parts), ...); }, value);
    } else if constexpr (is_a<T, std::optional>) {
        detail::save(out, value.has_value());
        if (value) detail::save(out, *value);
    } else if constexpr (is_a<T, std::variant>) {
        detail::save(out, value.index());
        std::visit([&](const auto& held) { detail::save(out, held); }, value);
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
        detail::save(out, value.native());
    } else if constexpr (is_array<T>) {
        for (const auto& element : value) detail::save(out, element);
    } else if constexpr (Numbers<T>) {
        // Another allocator may hand out memory that is special, such as pinned for a GPU.
        if constexpr (is_a<typename T::allocator_type, std::allocator>) {
            save_array(out, value.size(), bytes_of(value));
        } else {
            save_array(copies_in(out), value.size(), bytes_of(value));
        }
    } else if constexpr (Container<T>) {
        detail::save(out, static_cast<std::uint64_t>(std::ranges::distance(value)));
        for (const typename T::value_type& element : value) detail::save(out, element);
    } else {
        std::ostringstream stream;
        boost::archive::binary_oarchive(stream, archive_flags) << value;
        detail::save(copies_in(out), std::move(stream).str());
    }
}

// What travels for a kernel's parameter. A view is given an object that holds its elements.
template <class Parameter>
struct HeldFor {
    using Type = Parameter;
};
template <class Element>
struct HeldFor<std::span<const Element>> {
    using Type = std::vector<Element>;
};
template <>
struct HeldFor<std::string_view> {
    using Type = std::string;
};

template <class T>
T load(std::string_view& in);

template <class T, std::size_t index = 0>
T load_alternative(std::string_view& in, std::size_t wanted) {
    if constexpr (index + 1 < std::variant_size_v<T>) {
        if (wanted != index) return load_alternative<T, index + 1>(in, wanted);
    }
    return T(std::in_place_index<index>, detail::load<std::variant_alternative_t<index, T>>(in));
}

template <class T>
T load_container(std::string_view& in) {
    using Element = typename T::value_type;
    T container;
    if constexpr (std::ranges::contiguous_range<T> && std::is_arithmetic_v<Element>) {
        load_numbers(in, container);
    } else if constexpr (is_a<T, std::forward_list>) {
        auto last = container.before_begin();
        for (auto left = detail::load<std::uint64_t>(in); left > 0; --left) {
            last = container.insert_after(last, detail::load<Element>(in));
        }
    } else {
        for (auto left = detail::load<std::uint64_t>(in); left > 0; --left) {
            container.insert(container.end(), detail::load<Element>(in));
        }
    }
    return container;
}

// These are functions of their own because GCC builds a named value in its caller's memory only if
// it is declared in the outermost block. A large table must not pass over the stack.
template <class T>
T load_plain(std::string_view& in) {
    T value;
    std::memcpy(static_cast<void*>(&value), ItemFormat::cut(in, sizeof(T)).data(), sizeof(T));
    return value;
}

template <class T>
T load_array(std::string_view& in) {
    T array;
    for (auto& element : array) element = detail::load<typename T::value_type>(in);
    return array;
}

template <class T>
T load_archived(std::string_view& in) {
    std::istringstream stream(detail::load<std::string>(in));
    T value{};
    boost::archive::binary_iarchive(stream, archive_flags) >> value;
    return value;
}

template <class T>
T load(std::string_view& in) {
    if constexpr (is_plain<T> && std::is_default_constructible_v<T>) {
        return load_plain<T>(in);
    } else if constexpr (is_plain<T>) {
        return std::bit_cast<T>(detail::load<std::array<char, sizeof(T)>>(in));
    } else if constexpr (Tuple<T>) {
        return [&]<std::size_t... index>(std::index_sequence<index...>) {
            return T{detail::load<std::remove_const_t<std::tuple_element_t<index, T>>>(in)...};
        }
        (std::make_index_sequence<std::tuple_size_v<T>>());
    } else if constexpr (is_a<T, std::optional>) {
        if (!detail::load<bool>(in)) return std::nullopt;
        return detail::load<typename T::value_type>(in);
    } else if constexpr (is_a<T, std::variant>) {
        return load_alternative<T>(in, detail::load<std::size_t>(in));
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
        return detail::load<std::string>(in);
    } else if constexpr (is_array<T>) {
        return load_array<T>(in);
    } else if constexpr (Container<T>) {
        return load_container<T>(in);
    } else {
        return load_archived<T>(in);
    }
}

}  // namespace gruppetto::detail
