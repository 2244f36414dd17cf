#include "launch/start_limits.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <system_error>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "node/runner_channels.hpp"
#include "probes/cgroup.hpp"
#include "probes/proc_text.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

constexpr double mebibyte = 1024 * 1024;

struct HostLimit {
    std::string_view name;
    std::string_view unit;
    double allowed;  // `unknown` or `never` where there is no such limit
    double least;    // no start succeeds with less
    double ample;    // no start fails for want of more
};

double soft_limit(int resource) {
    rlimit limit{};
    const bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? static_cast<double>(limit.rlim_cur) : never;
}

double number_in_file(const std::filesystem::path& path) {
    return number_at(try_read_file(path).value_or(""), 0);
}

double cgroup_limit(std::string_view controller, const char* file) {
    double least = unknown;
    const std::string own = try_read_file("/proc/self/cgroup").value_or("");
    for (const auto& folder : cgroup_folders(own, "/sys/fs/cgroup", controller))
        least = std::fmin(least, number_in_file(folder / file));
    return least;
}

// The fourth word of /proc/loadavg is RUNNABLE/ALL.
double threads_on_this_host() {
    const std::string load = try_read_file("/proc/loadavg").value_or("");
    return std::fmax(number_at(split(load, '/').back(), 0), 0);
}

// The least amounts are just below those measured with Open MPI 4.1, and generous for any other.
// Each worker has a keeper and a task.
std::vector<HostLimit> host_limits(HostPlan plan) {
    const double ranks = plan.ranks;
    const double workers = plan.workers;
    const bool measured = mpi_world::stack() == mpi_world::Stack::open_mpi_4;
    const unsigned workers_each = plan.workers / std::max(plan.ranks - 1, 1U);
    const double least_files =
        std::max(measured ? 4 * ranks + 22 : 2 * ranks,
                 (measured ? 26.0 : 10.0) + double{RunnerChannels::descriptors} * workers_each);
    const auto ample_files = static_cast<double>(
        std::max(descriptors_for_ranks(plan.ranks), descriptors_for_workers(workers_each)));
    const double least_threads = (measured ? 13 + 5 * ranks : 3 * ranks) + workers;
    const double ample_threads = 12 * ranks + 4 * workers + 16 + threads_on_this_host();
    const double least_memory = (measured ? 5 : 1) * ranks + workers / 8;
    const double ample_memory = 32 * ranks + 2 * workers + 128;
    const double ample_address_space = 1024 + 8 * ranks;
    const std::string memory = try_read_file("/proc/meminfo").value_or("");
    const double free_memory =
        (number_after(memory, "MemAvailable:") + number_after(memory, "SwapFree:")) / 1024;
    const double cgroup_memory = std::fmin(cgroup_limit("memory", "memory.max"),
                                           cgroup_limit("memory", "memory.limit_in_bytes"));
    constexpr std::string_view threads = "processes and threads";
    return {
        {"`ulimit -n`", "open files", soft_limit(RLIMIT_NOFILE), least_files, ample_files},
        {"`ulimit -u`", threads, geteuid() == 0 ? never : soft_limit(RLIMIT_NPROC), least_threads,
         ample_threads},
        {"the cgroup's pids.max", threads, cgroup_limit("pids", "pids.max"), least_threads,
         ample_threads},
        {"kernel.pid_max", threads, number_in_file("/proc/sys/kernel/pid_max"), least_threads,
         ample_threads},
        {"kernel.threads-max", threads, number_in_file("/proc/sys/kernel/threads-max"),
         least_threads, ample_threads},
        {"the host's free memory", "MiB", free_memory, least_memory, ample_memory},
        {"the cgroup's memory limit", "MiB", cgroup_memory / mebibyte, least_memory, ample_memory},
        {"`ulimit -v`", "MiB of memory", soft_limit(RLIMIT_AS) / mebibyte, 0, ample_address_space},
        {"`ulimit -d`", "MiB of memory", soft_limit(RLIMIT_DATA) / mebibyte, 0, 256},
        {"`ulimit -s`", "KiB of stack", soft_limit(RLIMIT_STACK) / 1024, 0, 1024},
        {"`ulimit -f`", "KiB in a file", soft_limit(RLIMIT_FSIZE) / 1024, 0, 16 * 1024}};
}

}  // namespace

void refuse_too_many_workers(HostPlan plan) {
    for (const HostLimit& limit : host_limits(plan)) {
        if (!(limit.allowed < limit.least)) continue;
        throw UsageError(fmt::format(
            "cannot start {} on this host: that takes at least {:.0f} {}, and {} allows {:.0f}; "
            "ask for fewer with -n, or raise the limit",
            counted(plan.workers, "worker"), limit.least, limit.unit, limit.name, limit.allowed));
    }
}

void name_tight_limits(HostPlan plan) {
    for (const HostLimit& limit : host_limits(plan)) {
        if (!(limit.allowed < limit.ample)) continue;
        say(fmt::format("{} allows {:.0f} {}, which may be too little for {}", limit.name,
                        limit.allowed, limit.unit, counted(plan.workers, "worker")));
    }
}

std::string with_limit_named(const std::exception& error) {
    const auto* const failure = dynamic_cast<const std::system_error*>(&error);
    const std::error_code code = failure != nullptr ? failure->code() : std::error_code();
    if (code == std::errc::too_many_files_open)
        return fmt::format("{}; `ulimit -n` is too low", error.what());
    if (code == std::errc::resource_unavailable_try_again) {
        return fmt::format(
            "{}; there is no room for another process or thread: see `ulimit -u`, -v and -d, and "
            "the cgroup's pids.max",
            error.what());
    }
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
        return "out of memory; see `ulimit -v` and `ulimit -d`";
    return error.what();
}

}  // namespace gruppetto
