#include "probes/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {

std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

unsigned host_cpus() {
    return static_cast<unsigned>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
}

unsigned allowed_cpus() {
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0) return host_cpus();
    return static_cast<unsigned>(CPU_COUNT(&set));
}

std::string allowed_cpu_list() {
    constexpr std::string_view label = "Cpus_allowed_list:";
    const std::string status = try_read_file("/proc/self/status").value_or("");
    for (const std::string_view line : split(status, '\n')) {
        if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
    }
    return {};
}

std::string pid_space() {
    std::error_code unknown_namespace;
    return try_read_file("/proc/sys/kernel/random/boot_id").value_or(host_name()) +
           std::filesystem::read_symlink("/proc/self/ns/pid", unknown_namespace).string();
}

}  // namespace gruppetto
