// Which GPUs a process may use, by the variables that NVIDIA's, AMD's and Intel's runtimes read.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.hpp"

namespace gruppetto {

// As the variable that lists them names them. Without one, all that have a device file.
// `root` holds dev/ and sys/.
std::vector<std::string> visible_gpus(const Environment& environment = current_environment(),
                                      const std::filesystem::path& root = "/");

// Makes `environment` show only `gpus`, which are some of visible_gpus(own).
void confine_to_gpus(Environment& environment, const std::vector<std::string>& gpus,
                     const Environment& own, const std::filesystem::path& root = "/");

}  // namespace gruppetto
