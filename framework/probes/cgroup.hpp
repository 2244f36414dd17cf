#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace gruppetto {

// The folders of a process's cgroup and of all above it, from the text of /proc/PID/cgroup. They
// are those of the version 1 hierarchy that has `controller`, or else of version 2.
std::vector<std::filesystem::path> cgroup_folders(std::string_view proc_cgroup,
                                                  const std::filesystem::path& mount,
                                                  std::string_view controller);

}  // namespace gruppetto
