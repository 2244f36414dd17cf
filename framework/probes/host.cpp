#include "probes/host.hpp"

#include <fmt/format.h>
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

CpuList allowed_cpus() {
    std::vector<cpu_set_t> mask(8);  // Linux has at most 8192 CPUs
    const std::size_t size = mask.size() * sizeof(cpu_set_t);
    if (sched_getaffinity(0, size, mask.data()) != 0)
        throw_errno("cannot find this process's CPUs");
    CpuList cpus;
    for (std::uint32_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET_S(cpu, size, mask.data())) cpus.push_back(cpu);
    }
    return cpus;
}

std::string format_cpus(CpuList cpus) {
    std::sort(cpus.begin(), cpus.end());
    std::vector<std::string> ranges;
    for (auto first = cpus.begin(); first != cpus.end();) {
        auto last = first;
        while (last + 1 != cpus.end() && last[1] == *last + 1) ++last;
        ranges.push_back(first == last ? std::to_string(*first)
                                       : fmt::format("{}-{}", *first, *last));
        first = last + 1;
    }
    return join(ranges, ",");
}

std::string pid_space() {
    std::error_code unknown_namespace;
    return try_read_file("/proc/sys/kernel/random/boot_id").value_or(host_name()) +
           std::filesystem::read_symlink("/proc/self/ns/pid", unknown_namespace).string();
}

}  // namespace gruppetto
