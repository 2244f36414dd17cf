// Users' values as bytes. Only a type with a `serialize` function goes through Boost.Serialization;
// the rest is written directly, which is fast and leaves bytes that the record can read.
#pragma once

#include <gruppetto/detail/arrays.hpp>
#include <gruppetto/detail/obstacles.hpp>
#include <gruppetto/detail/unused_bytes.hpp>

#include <bit>
#include <span>

namespace gruppetto::detail {

// The largest value that is put on the stack.
constexpr std::size_t largest_local = 65536;

template <class T>
constexpr ItemFormat format_of{Raw<T> && sizeof(T) <= largest_local ? std::uint32_t{sizeof(T)} : 0};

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
template <EigenExpression Ref>
requires EigenConstRef<Ref>
struct HeldFor<Ref> {
    using Type = typename Ref::PlainObject;
};

// The same for what it returns.
template <class Returned>
struct HeldForResult : HeldFor<Returned> {};
template <EigenExpression Expression>
struct HeldForResult<Expression> {
    using Type = typename Expression::PlainObject;
};

// Of a vector, a string or a matrix.
template <class T>
std::string_view bytes_of(const T& numbers) {
    return {reinterpret_cast<const char*>(numbers.data()),
            static_cast<std::size_t>(numbers.size()) * sizeof(*numbers.data())};
}

// `out` is a std::string, or Pieces.
template <class Out, class T>
void save(Out& out, const T& value);

template <class T>
T load(std::string_view& in);

template <class T>
void save_raw(std::string& out, const T& value) {
    // A resume recognises a task by these bytes, so they must not include stray ones.
    if constexpr (is_flat<T>()) {
        out.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else if constexpr (sizeof(T) <= largest_local) {
        alignas(T) std::array<char, sizeof(T)> copy;
        copy_used_bytes(value, copy.data());
        out.append(copy.data(), sizeof(T));
    } else {
        struct alignas(T) Storage {
            std::array<char, sizeof(T)> bytes;
        };
        const auto copy = std::make_unique<Storage>();
        copy_used_bytes(value, copy->bytes.data());
        out.append(copy->bytes.data(), sizeof(T));
    }
}

template <class Out, class T>
void save_container(Out& out, const T& container) {
    if constexpr (!Numbers<T>) {
        detail::save(out, static_cast<std::uint64_t>(std::ranges::distance(container)));
        for (const typename T::value_type& element : container) detail::save(out, element);
    } else if constexpr (is_a<typename T::allocator_type, std::allocator>) {
        save_array(out, container.size(), bytes_of(container));
    } else {
        // Another allocator may hand out memory that is special, such as pinned for a GPU.
        save_array(copies_in(out), container.size(), bytes_of(container));
    }
}

template <class Dense>
constexpr bool has_flat_array = Dense::MaxSizeAtCompileTime ==
                                eigen_dynamic&& is_flat<typename Dense::Scalar>();

template <class Out, class Dense>
void save_dense(Out& out, const Dense& dense) {
    if constexpr (stores_rows<Dense>) detail::save(out, std::int64_t{dense.rows()});
    if constexpr (stores_columns<Dense>) detail::save(out, std::int64_t{dense.cols()});
    const auto count = static_cast<std::uint64_t>(dense.size());
    if constexpr (has_flat_array<Dense>) {
        save_array(out, count, bytes_of(dense));
    } else {
        if constexpr (Dense::SizeAtCompileTime == eigen_dynamic) detail::save(out, count);
        for (const auto& element : std::span(dense.data(), count)) detail::save(out, element);
    }
}

// A checkpoint may be saved from std::tie, and restored as a tuple of values.
template <class T>
constexpr bool can_be_saved = travels<T>;
template <class... Part>
constexpr bool can_be_saved<std::tuple<Part...>> = (can_be_saved<std::remove_cvref_t<Part>> && ...);
template <class First, class Second>
constexpr bool can_be_saved<std::pair<First, Second>> = can_be_saved<std::tuple<First, Second>>;

template <class Out, class T>
void save(Out& out, const T& value) {
    constexpr Kind kind = kind_of<T>;
    if constexpr (!can_be_saved<T>) {
        refuse<T>();
    } else if constexpr (Raw<T>) {
        save_raw(copies_in(out), value);
    } else if constexpr (kind == Kind::tuple) {
        std::apply([&](const auto&... parts) { (detail::save(out, parts), ...); }, value);
    } else if constexpr (kind == Kind::aggregate) {
        detail::with_members(value, [&](const auto&... parts) { (detail::save(out, parts), ...); });
    } else if constexpr (kind == Kind::optional) {
        detail::save(out, value.has_value());
        if (value) detail::save(out, *value);
    } else if constexpr (kind == Kind::variant) {
        detail::save(out, value.index());
        std::visit([&](const auto& held) { detail::save(out, held); }, value);
    } else if constexpr (kind == Kind::path) {
        detail::save(out, value.native());
    } else if constexpr (kind == Kind::array) {
        for (const auto& element : value) detail::save(out, element);
    } else if constexpr (kind == Kind::container) {
        save_container(out, value);
    } else if constexpr (kind == Kind::eigen) {
        detail::save_dense(out, detail::dense_in(value));
    } else {
        check_not_sliced<T>(value);
        detail::save(copies_in(out), detail::archive_of(value));
    }
}

template <class T>
void load_into(std::string_view& in, T& value) {
    if constexpr (Raw<T>) {
        std::memcpy(static_cast<void*>(&value), ItemFormat::cut(in, sizeof(T)).data(), sizeof(T));
    } else if constexpr (FixedArray<T>) {
        for (auto& element : value) detail::load_into(in, element);
    } else {
        value = detail::load<T>(in);
    }
}

// The loaders are functions of their own because GCC builds a named value in its caller's memory
// only if it is declared in the outermost block. A large table must not pass over the stack.
template <class T>
T load_in_place(std::string_view& in) {
    T value;
    detail::load_into(in, value);
    return value;
}

template <class T>
T load_members_in_place(std::string_view& in) {
    T value;
    detail::with_members(value, [&](auto&... members) { (detail::load_into(in, members), ...); });
    return value;
}

template <class... First, class... Second>
Types<First..., Second...> operator+(Types<First...>, Types<Second...>);

// What a brace list takes for `count` members of a type: for a C array, each of its elements.
template <class Member, std::size_t count = 1>
auto initializers_for() {
    if constexpr (std::is_array_v<Member>) {
        return initializers_for<ElementOf<Member>, count * ArrayTraits<Member>::size>();
    } else if constexpr (count == 1) {
        return Types<Member>();
    } else {
        return decltype(initializers_for<Member, count / 2>() +
                        initializers_for<Member, count - count / 2>())();
    }
}

struct EmptyBase {
    template <class Base>
    operator Base() const {
        return {};
    }
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"  // to a bit-field
#pragma GCC diagnostic ignored "-Wmissing-braces"
template <class T, std::size_t... base, class... Initializer>
T load_initializers([[maybe_unused]] std::string_view& in, std::index_sequence<base...> /*bases*/,
                    Types<Initializer...> /*initializers*/) {
    return T{(static_cast<void>(base), EmptyBase())..., detail::load<Initializer>(in)...};
}
#pragma GCC diagnostic pop

// A brace list suits constants and bit-fields too, but would take long to compile for a large
// array.
template <class T, class... Member>
T load_aggregate(std::string_view& in, Types<Member...> /*members*/) {
    if constexpr ((std::is_array_v<Member> || ...) && HasAddressableMembers<T> &&
                  std::is_default_constructible_v<T> && std::is_move_assignable_v<T>) {
        return load_members_in_place<T>(in);
    } else {
        return load_initializers<T>(in, std::make_index_sequence<makeup_of<T>.bases>(),
                                    decltype((Types<>() + ... + initializers_for<Member>()))());
    }
}

template <class T, class... Part>
T load_tuple([[maybe_unused]] std::string_view& in, Types<Part...> /*parts*/) {
    return T{detail::load<Part>(in)...};
}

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
    if constexpr (Numbers<T>) {
        load_numbers(in, container);
    } else if constexpr (is_a<T, std::forward_list>) {
        auto last = container.before_begin();
        for (auto left = detail::load<std::uint64_t>(in); left > 0; --left) {
            last = container.insert_after(last, detail::load<Element>(in));
        }
    } else if constexpr (requires { typename T::key_type; }) {
        for (auto left = detail::load<std::uint64_t>(in); left > 0; --left) {
            container.insert(container.end(), detail::load<Element>(in));
        }
    } else {
        for (auto left = detail::load<std::uint64_t>(in); left > 0; --left) {
            container.push_back(detail::load<Element>(in));
        }
    }
    return container;
}

template <class Dense>
void load_dense(std::string_view& in, Dense& dense) {
    auto rows = dense.rows();
    auto columns = dense.cols();
    if constexpr (stores_rows<Dense>) rows = detail::load<std::int64_t>(in);
    if constexpr (stores_columns<Dense>) columns = detail::load<std::int64_t>(in);
    StoredArray array{static_cast<std::size_t>(dense.size()), {}};
    if constexpr (has_flat_array<Dense>) {
        array = take_array(in, sizeof(typename Dense::Scalar));
    } else if constexpr (Dense::SizeAtCompileTime == eigen_dynamic) {
        array.count = detail::load<std::uint64_t>(in);
    }
    if constexpr (Dense::IsVectorAtCompileTime) {
        (Dense::ColsAtCompileTime == 1 ? rows : columns) = static_cast<std::int64_t>(array.count);
    }
    // A checkpoint may have been saved from another type.
    if (static_cast<std::size_t>(rows) * static_cast<std::size_t>(columns) != array.count)
        throw std::runtime_error("a stored matrix does not have its own shape");
    dense.resize(rows, columns);
    if constexpr (has_flat_array<Dense>) {
        fill_array(dense.data(), array, 0, array.bytes.size());
    } else {
        for (auto& element : std::span(dense.data(), array.count)) detail::load_into(in, element);
    }
}

template <class T>
T load_eigen(std::string_view& in) {
    T value;
    detail::load_dense(in, detail::dense_in(value));
    return value;
}

template <class T>
T load(std::string_view& in) {
    constexpr Kind kind = kind_of<std::remove_const_t<T>>;
    if constexpr (std::is_const_v<T>) {
        return detail::load<std::remove_const_t<T>>(in);
    } else if constexpr (!travels<T>) {
        refuse<T>();
    } else if constexpr (is_plain<T> && !std::is_default_constructible_v<T>) {
        return std::bit_cast<T>(detail::load<std::array<char, sizeof(T)>>(in));
    } else if constexpr (Raw<T> || kind == Kind::array) {
        return load_in_place<T>(in);
    } else if constexpr (kind == Kind::tuple) {
        return load_tuple<T>(in, typename ArgumentsOf<T>::Type());
    } else if constexpr (kind == Kind::aggregate) {
        return load_aggregate<T>(in, MemberTypes<T>());
    } else if constexpr (kind == Kind::optional) {
        if (!detail::load<bool>(in)) return std::nullopt;
        return detail::load<typename T::value_type>(in);
    } else if constexpr (kind == Kind::variant) {
        return load_alternative<T>(in, detail::load<std::size_t>(in));
    } else if constexpr (kind == Kind::path) {
        return detail::load<std::string>(in);
    } else if constexpr (kind == Kind::container) {
        return load_container<T>(in);
    } else if constexpr (kind == Kind::eigen) {
        return load_eigen<T>(in);
    } else {
        return from_archive<T>(detail::load<std::string>(in));
    }
}

}  // namespace gruppetto::detail

namespace boost::serialization {

// Lets a `serialize` function name members that Boost knows nothing of, such as Eigen's types and
// aggregates. The exact type of `version` puts this before Boost's catch-all.
template <class Archive, class T, std::same_as<version_type> Version>
requires(std::is_same_v<Archive, gruppetto::detail::OutArchive> ||
         std::is_same_v<Archive, gruppetto::detail::InArchive>) &&
    (!gruppetto::detail::Archived<T, Archive>)void serialize(Archive& archive, T& value,
                                                             const Version& /*version*/) {
    std::string bytes;
    if constexpr (Archive::is_saving::value) {
        gruppetto::detail::save(bytes, value);
        archive << bytes;
    } else if constexpr (gruppetto::detail::travels<T>) {
        archive >> bytes;
        std::string_view in = bytes;
        gruppetto::detail::load_into(in, value);
    }
}

}  // namespace boost::serialization
