// Where a worker's tasks find themselves: their environment and their CPUs.
#pragma once

#include "base/process.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

// The run's environment, with the worker's share, and with this host's values for what Slurm sets
// per node. `own` is the rank's environment.
Environment task_environment(const Welcome& welcome, const Environment& own);

// Binds a process, and the children it will have, to the share's CPUs if it names any.
void bind_to(const Share& share, pid_t process);

}  // namespace gruppetto
