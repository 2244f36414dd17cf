// Arrays of plain numbers: a count, and then the raw bytes. A large one in a shared argument is not
// copied by the master, and its pages are shared by the runners of a node.
#pragma once

#include <gruppetto/detail/job.hpp>

#include <algorithm>

namespace gruppetto::detail {

// The bytes of a sink that hold copies. A temporary is saved here, as nothing may refer to it.
inline std::string& copies_in(std::string& out) {
    return out;
}
inline std::string& copies_in(Pieces& out) {
    return out.copies;
}

// `bytes` must be ordinary heap memory, whose pages a runner may replace.
template <class Out>
void save_array(Out& out, std::uint64_t count, std::string_view bytes) {
    std::string& copies = copies_in(out);
    copies.append(reinterpret_cast<const char*>(&count), sizeof count);
    if constexpr (std::is_same_v<Out, Pieces>) {
        if (bytes.size() >= smallest_borrowed) return out.gaps.push_back({copies.size(), bytes});
    }
    copies.append(bytes);
}

struct StoredArray {
    // Set in the count of an array that follows padding, which lies behind its own length.
    static constexpr std::uint64_t padded = std::uint64_t{1} << 63U;

    std::size_t count = 0;
    std::string_view bytes;
    bool is_mappable = false;
};

// `each` is the size of an element.
inline StoredArray take_array(std::string_view& in, std::size_t each) {
    const auto take_number = [&in] {
        std::uint64_t number = 0;
        std::memcpy(&number, ItemFormat::cut(in, sizeof number).data(), sizeof number);
        return number;
    };
    const std::uint64_t head = take_number();
    const std::uint64_t count = head & ~StoredArray::padded;
    if (head != count) ItemFormat::cut(in, take_number());
    return {count, ItemFormat::cut(in, count <= in.size() ? count * each : SIZE_MAX),
            head != count};
}

// As fill_array, but whole pages are mapped from the node's copy where they can be.
void map_array(char* to, std::string_view bytes, std::size_t from, std::size_t end);
// Gives an array that is about to be freed ordinary pages again, and loses its content.
void unmap_array(std::string_view array);

// Gives the array at `to` its bytes from `from` to `end`. It has those before `from` already.
inline void fill_array(void* to, const StoredArray& array, std::size_t from, std::size_t end) {
    if (array.is_mappable) return map_array(static_cast<char*>(to), array.bytes, from, end);
    array.bytes.copy(static_cast<char*>(to) + from, end - from, from);
}

// Replaces what a vector or a string holds.
template <class T>
void load_numbers(std::string_view& in, T& numbers) {
    constexpr std::size_t each = sizeof(typename T::value_type);
    constexpr std::size_t piece = (std::size_t{512} << 10U) / each + 1;
    const StoredArray array = take_array(in, each);
    array.is_mappable ? numbers.reserve(array.count) : reserve_at_once(numbers, array.count);
    if (array.count < numbers.size()) numbers.resize(array.count);
    // Grow piece by piece, so that the zeroes which resize writes are overwritten while still in
    // cache, and a mapped array never has many pages of its own.
    for (std::size_t done = 0; done < array.count; done = numbers.size()) {
        if (done == numbers.size()) numbers.resize(std::min(array.count, done + piece));
        fill_array(numbers.data(), array, done * each, numbers.size() * each);
    }
}

}  // namespace gruppetto::detail
