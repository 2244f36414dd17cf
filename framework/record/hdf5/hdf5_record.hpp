#pragma once

#include <filesystem>

#include "record/summary.hpp"

namespace gruppetto {

constexpr std::int64_t record_format_version = 1;

// Under a temporary name first, so that `path` is whole or absent. Returns a sentence for each
// kernel of which values had to be left out.
std::vector<std::string> write_hdf5_record(const RunFigures& run,
                                           const std::filesystem::path& path);

}  // namespace gruppetto
