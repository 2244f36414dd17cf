// Groups, and datasets of a known shape that are filled in order and in bounded memory.
#pragma once

#include "record/hdf5/hdf5_table.hpp"

namespace gruppetto::hdf5 {

using Extents = std::vector<hsize_t>;

// Where a group or a dataset is to be made.
struct Link {
    hid_t parent;
    std::string name;
};

// It lists its members in the order in which they were made.
Id create_group(const Link& link);

// Each call adds the next items, with the last index running fastest.
class Array {
public:
    // Takes over `type`.
    Array(const Link& link, hid_t type, Extents extents);

    // For a type of fixed size.
    void add(std::string_view items);
    void add_integer(std::uint64_t number) {
        add({reinterpret_cast<char*>(&number), sizeof number});
    }
    // For strings of variable length. The text has no NUL.
    void add_text(std::string_view text);
    // For sequences of variable length. The elements must last until all items are added.
    void add_sequence(std::string_view elements, std::size_t count);

private:
    void write_when_due();

    Id type_;
    Extents extents_;
    Id dataset_;
    std::size_t row_bytes_;  // for one step of the first index
    hsize_t written_rows_ = 0;
    std::string pending_;
    std::deque<std::string> texts_;
    std::size_t bytes_behind_ = 0;  // to which `pending_` points
};

}  // namespace gruppetto::hdf5
