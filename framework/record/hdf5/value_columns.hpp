// The values of one type as HDF5 objects, with a dataset for each number or text in the type;
// docs/reference/record.md describes them.
#pragma once

#include <memory>

#include "record/hdf5/hdf5_array.hpp"
#include "record/value_layout.hpp"

namespace gruppetto::hdf5 {

// It sees all values twice, as the objects' shapes and types depend on them.
class ValueColumn {
public:
    virtual ~ValueColumn() = default;

    // `in` begins with `count` values that fit the layout, which these take off it.
    virtual void survey(std::string_view& in, std::uint64_t count) = 0;
    // Between the two rounds. The product of `extents` is the number of values.
    virtual void create(const Link& link, const Extents& extents) = 0;
    virtual void add(std::string_view& in, std::uint64_t count) = 0;
};

// It refers to `layout`.
std::unique_ptr<ValueColumn> make_column(const ValueLayout& layout);

}  // namespace gruppetto::hdf5
