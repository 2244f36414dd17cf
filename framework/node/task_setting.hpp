// Where a worker's tasks find themselves: their environment and their CPUs.
#pragma once

#include <array>

#include "base/process.hpp"
#include "model/command_setting.hpp"
#include "model/resources.hpp"
#include "model/topology.hpp"

namespace gruppetto {

// A BLAS heeds its own variable before OpenMP's, and sites often set it.
inline constexpr std::array thread_variables{"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                             "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};

// Sets those. A BLAS that the user has given fewer threads, apart from OpenMP's, keeps them: the
// task may well call it from threads of its own.
void limit_threads(Environment& environment, std::uint32_t threads);

// The run's environment, with the worker's share, and with this host's values for what Slurm sets
// per node. `own` is the agent's environment.
Environment task_environment(const Environment& of_run, const Share& share, const Environment& own);
// The same for one attempt that has a shape. This process is bound to its CPUs, for its children.
void confine_to_grant(Environment& environment, const Grant& grant, const CommandSetting& setting);
// For a job that a task has submitted: takes back what keeps the task's mpirun on its host.
void let_mpi_use_allocation(Environment& environment);

// Binds a process, and the children it will have, to the share's CPUs if it names any.
void bind_to(const Share& share, pid_t process);

}  // namespace gruppetto
