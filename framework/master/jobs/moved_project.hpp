// A command is known by its text and its working directory. When a project is renamed or copied
// with its run inside, that directory has another path, and the commands are still the same.
#pragma once

#include <filesystem>
#include <optional>

#include "record/history.hpp"

namespace gruppetto {

// The directory of a run that now lies at `run_folder`: the same, unless it has moved along.
std::filesystem::path workdir_now(const WorkFolder& last, const std::filesystem::path& run_folder);

class MovedProject {
public:
    MovedProject(const History& past, const WorkFolder& now);

    // The identity that this earlier command would get now.
    std::uint64_t identity_of(const TasksAdded& command, std::uint64_t stored) const;
    // For the user, if the last session worked under another path.
    const std::optional<std::string>& remark() const { return remark_; }

private:
    std::uint64_t seed_;
    std::vector<std::uint64_t> former_seeds_;  // of this directory, under its earlier paths
    TaskNumber adopted_until_ = 0;             // from a journal that names no directory
    std::optional<std::string> remark_;
};

}  // namespace gruppetto
