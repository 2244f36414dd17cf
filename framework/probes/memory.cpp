#include "probes/memory.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/file.hpp"
#include "base/text.hpp"
#include "model/resources.hpp"
#include "probes/cgroup.hpp"
#include "probes/proc_text.hpp"

namespace gruppetto {

std::optional<std::uint64_t> slurm_memory(const Environment& environment) {
    const auto number = [&](std::string_view name) {
        return parse_count(value_in(environment, name).value_or("")).value_or(0);
    };
    std::uint64_t megabytes = number("SLURM_MEM_PER_NODE");
    if (megabytes == 0) megabytes = number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE");
    // Where Slurm does not track memory, each node has 1 MB.
    return megabytes > 1 ? std::optional(megabytes << 20U) : std::nullopt;
}

std::uint64_t allowed_memory(const Environment& environment, const std::filesystem::path& root) {
    const auto text_of = [](const std::filesystem::path& file) {
        return try_read_file(file).value_or("");
    };
    std::uint64_t least = slurm_memory(environment).value_or(unknown_memory);
    if (const double host = number_after(text_of(root / "proc/meminfo"), "MemTotal:"); host > 0)
        least = std::min(least, static_cast<std::uint64_t>(host) << 10U);
    for (const std::filesystem::path& group :
         cgroup_folders(text_of(root / "proc/self/cgroup"), root / "sys/fs/cgroup", "memory")) {
        for (const char* const limit : {"memory.max", "memory.limit_in_bytes"})
            least = std::min(least, parse_count(trim(text_of(group / limit))).value_or(least));
    }
    return least;
}

std::optional<std::uint64_t> own_memory_of(pid_t process) {
    const std::string sums =
        try_read_file(fmt::format("/proc/{}/smaps_rollup", process)).value_or("");
    // Before Linux 5.3 the kinds of pages are not told apart.
    const double kilobytes =
        number_after(sums, "Pss:") - std::fmax(number_after(sums, "Pss_File:"), 0);
    return kilobytes >= 0 ? std::optional(static_cast<std::uint64_t>(kilobytes) << 10U)
                          : std::nullopt;
}

}  // namespace gruppetto
