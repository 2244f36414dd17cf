// Fingerprints of the code that tasks run, so that a resume notices a change.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "model/program_file.hpp"

namespace gruppetto {

// This executable, and the libraries it has loaded from outside the system's folders.
std::vector<ProgramFile> linked_program_files();
// One hash of this executable and of the libraries that hold these addresses.
std::uint64_t build_fingerprint(const std::vector<const void*>& code);
// The same without their debug information. It takes longer, as it reads their files.
std::uint64_t code_fingerprint(const std::vector<const void*>& code);
// The programs and scripts that these commands name.
std::vector<ProgramFile> command_program_files(const std::vector<std::string_view>& commands,
                                               const std::filesystem::path& workdir,
                                               std::string_view search_path);

}  // namespace gruppetto
