// {mpirun}: the MPI launcher on the task's PATH, kept to exactly the task's share.
//
// It is told of its hosts through variables, so the words are the same for Open MPI, MPICH and
// Intel MPI. It reaches another node not through ssh or srun, but through a file: the launcher's
// "remote shell" leaves the command in the meeting place, where that node's keeper waits for it. So
// all ranks have a keeper, which ends them with the attempt.
#pragma once

#include "base/process.hpp"
#include "model/command_setting.hpp"
#include "model/resources.hpp"

namespace gruppetto {

// Each rank of this node is bound to its own CPUs and GPUs as it starts.
void describe_ranks(Environment& environment, const CommandSetting& setting, const Grant& grant);
// For the lead: returns the words that {mpirun} stands for. `scratch` is the worker's own folder.
// Throws std::system_error.
std::vector<std::string> prepare_launcher(Environment& environment, const CommandSetting& setting,
                                          const std::string& scratch, bool is_crowded);
// The command for each other node. It runs until it is stopped.
std::string command_to_host_ranks(const CommandSetting& setting);

// Whether the process is a launcher or one of its daemons, which kill their ranks when signalled.
bool is_mpi_launcher(pid_t process);

}  // namespace gruppetto
