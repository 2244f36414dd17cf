// How a bare start launches itself: on the whole allocation inside Slurm, else on this host.
#pragma once

#include "launch/command_line.hpp"
#include "master/jobs/plan.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {

// Under MPICH, the process whose SIGUSR1 only says that a rank has died.
constexpr const char* hydra_variable = "GRUPPETTO_HYDRA";

// How many workers the agents in ranks 1, 2, ... have, apart by commas.
constexpr const char* agents_variable = "GRUPPETTO_AGENTS";

struct Launch {
    Arguments command;
    Environment environment;
    std::vector<unsigned> workers;  // on each node
    std::vector<unsigned> ranks;    // likewise; the first node has the master too
    std::vector<std::string> warnings;
    std::vector<unsigned> gpus{};  // on each node
};

// Has the shell of each rank run `command` before it starts the program.
inline void run_first_in_ranks(Launch& launch, const std::string& command) {
    launch.command.back().insert(0, command + "; ");
}

// Of the MPI that the library was built with.
std::string mpirun_path();

// Only the workers of each node, the warnings, and the environment in which srun makes a step with
// one task a node. Throws UsageError if the options ask for more than there is.
Launch plan_workers(const Options& options, Environment environment);

// A master whose nodes talk TCP is started directly.
Launch plan_tcp_master(const Launch& nodes, const Arguments& arguments, Environment environment,
                       std::uint64_t party);

// For this executable with `arguments`. Throws UsageError if the options ask for more than there
// is.
Launch plan_mpirun(const Options& options, const Arguments& arguments, Environment environment,
                   mpi_world::Stack stack = mpi_world::stack());

}  // namespace gruppetto
