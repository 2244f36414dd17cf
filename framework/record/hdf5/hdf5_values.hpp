#pragma once

#include "record/hdf5/hdf5_table.hpp"
#include "record/kept_values.hpp"

namespace gruppetto::hdf5 {

// The group /values, if there are any.
void write_values(const File& file, const KeptValues& values);

}  // namespace gruppetto::hdf5
