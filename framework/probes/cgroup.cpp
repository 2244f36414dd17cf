#include "probes/cgroup.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {

// Lines are ID:CONTROLLERS:PATH.
std::vector<std::filesystem::path> cgroup_folders(std::string_view proc_cgroup,
                                                  const std::filesystem::path& mount,
                                                  std::string_view controller) {
    std::filesystem::path root;
    std::filesystem::path group;
    for (const std::string_view line : split(proc_cgroup, '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() < 3) continue;
        const auto controllers = split(fields[1], ',');
        const bool version_1 = std::count(controllers.begin(), controllers.end(), controller) > 0;
        if (!version_1 && !fields[1].empty()) continue;
        root = version_1 ? mount / controller : mount;
        group = line.substr(fields[0].size() + fields[1].size() + 2);
        if (version_1) break;
    }
    if (root.empty()) return {};
    std::vector folders{root};
    for (const auto& part : group.relative_path()) folders.push_back(root /= part);
    return folders;
}

}  // namespace gruppetto
