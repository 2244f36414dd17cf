// Types that bring a `serialize` function for Boost.Serialization. Such a function may use the
// standard containers without including Boost's headers for them.
#pragma once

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

#include <sstream>
#include <type_traits>

namespace gruppetto::detail {

using OutArchive = boost::archive::binary_oarchive;
using InArchive = boost::archive::binary_iarchive;
constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

template <class T, class Archive = OutArchive>
concept SerializesItself = requires(T& value, Archive& archive) {
    value.serialize(archive, 0U);
};

// A private member shows only in that it makes its name ambiguous.
struct NamesSerialize {
    int serialize;
};
template <class T>
struct BesideSerialize : T, NamesSerialize {};
template <class T>
concept HasMemberNamedSerialize = !std::is_final_v<T> && !requires {
    &BesideSerialize<T>::serialize;
};
template <class T>
concept HasAnotherKindOfSerialize = requires {
    &T::serialize;
}
|| requires(T& value, OutArchive& archive) {
    value.serialize(archive);
};
// Nothing can be learnt of a final class, so that is left to Boost.
template <class T>
concept MayHavePrivateSerialize = std::is_class_v<T> &&
    ((HasMemberNamedSerialize<T> && !HasAnotherKindOfSerialize<T>) ||
     (std::is_final_v<T> && !std::is_aggregate_v<T>));

namespace probe {

// Its base has the lookup find Boost's namespace.
struct Version : boost::serialization::version_type {};

// A rival of Boost's catch-all. A call is ambiguous unless a function is made for the type.
template <class Archive, class T>
void serialize(Archive& archive, T& value, unsigned version);

template <class T, class Archive>
concept HasFreeSerialize = requires(Archive& archive, T& value, const Version version) {
    serialize(archive, value, version);
};

}  // namespace probe

template <class T, class Archive = OutArchive>
concept Archived =
    SerializesItself<T, Archive> || probe::HasFreeSerialize<T, Archive> ||
    MayHavePrivateSerialize<T> ||
    boost::serialization::implementation_level<T>::value == boost::serialization::primitive_type;

template <class T>
std::string archive_of(const T& value) {
    std::ostringstream stream;
    OutArchive(stream, archive_flags) << value;
    return std::move(stream).str();
}

template <class T>
T from_archive(std::string bytes) {
    std::istringstream stream(std::move(bytes));
    T value{};
    InArchive(stream, archive_flags) >> value;
    return value;
}

}  // namespace gruppetto::detail
