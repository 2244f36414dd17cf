// Which GPUs a process may use, by the variables that NVIDIA's, AMD's and Intel's runtimes read.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.hpp"

namespace gruppetto {

// The entries of the variable that lists the GPUs. If none is set, an index for each GPU that has a
// device file. `root` holds dev/, proc/ and sys/.
std::vector<std::string> visible_gpus(const Environment& environment = current_environment(),
                                      const std::filesystem::path& root = "/");

struct GpuDevice {
    std::string name;                    // as in visible_gpus()
    std::filesystem::path sysfs_folder;  // empty if it is not known which device has this name
};

std::vector<GpuDevice> visible_gpu_devices(const Environment& environment = current_environment(),
                                           const std::filesystem::path& root = "/");

bool is_gpu_variable(std::string_view name);
// Makes `environment` show only `gpus`, which are some of visible_gpus(own).
void confine_to_gpus(Environment& environment, const std::vector<std::string>& gpus,
                     const Environment& own, const std::filesystem::path& root = "/");

}  // namespace gruppetto
