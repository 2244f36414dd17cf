// How much memory a node may use, and how much its processes do.
#pragma once

#include <filesystem>

#include "base/process.hpp"

namespace gruppetto {

// What Slurm has granted this job on this node; none if it does not say.
std::optional<std::uint64_t> slurm_memory(const Environment& environment);
// The least of what the host has, this process's cgroups allow, and Slurm has granted. `root` holds
// proc/ and sys/.
std::uint64_t allowed_memory(const Environment& environment = current_environment(),
                             const std::filesystem::path& root = "/");

// The process's share of the memory that cannot be dropped: pages that several use count in part,
// and those of files not at all. It costs more than reading its resident size. None if the kernel
// does not tell.
std::optional<std::uint64_t> own_memory_of(pid_t process);

}  // namespace gruppetto
