// A hash of what a program or library does: of the parts of its file that are loaded. Debug
// information, symbol tables, the build id and the search path for libraries are left out.
#pragma once

#include <cstdint>
#include <filesystem>

namespace gruppetto {

// 0 if the file cannot be read, or has no table of sections. Journals store these values.
std::uint64_t hash_code_of(const std::filesystem::path& file);

}  // namespace gruppetto
