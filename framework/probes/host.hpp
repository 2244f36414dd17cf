#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gruppetto {

using CpuList = std::vector<std::uint32_t>;

std::string host_name();
unsigned host_cpus();
// Those that this process may run on, with the threads of one core side by side.
CpuList allowed_cpus();
std::string format_cpus(CpuList cpus);  // "0-3,8"
// The same for two processes if and only if they agree on what a process id means.
std::string pid_space();

}  // namespace gruppetto
