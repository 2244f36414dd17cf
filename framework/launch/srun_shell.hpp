// A bare start inside a step of srun, such as the shell of `srun --pty bash`.
#pragma once

#include "base/process.hpp"

namespace gruppetto {

// Makes this process the whole step's: it drops the marks of an MPI rank, and takes the CPUs of all
// the step's tasks on this node. False if another task of the step starts the run. Throws
// UsageError if each task would be a farm of its own.
bool take_over_srun_step();

// In a Slurm job, where this process may use fewer CPUs than the job has for its workers here.
void warn_of_narrow_binding(unsigned workers, const Environment& environment);

}  // namespace gruppetto
