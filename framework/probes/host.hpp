#pragma once

#include <string>

namespace gruppetto {

std::string host_name();
unsigned host_cpus();
// Of the CPUs that this process may run on.
unsigned allowed_cpus();
std::string allowed_cpu_list();  // "0-3,8"
// The same for two processes if and only if they agree on what a process id means.
std::string pid_space();

}  // namespace gruppetto
