// What options mean for one call of run_on.
#pragma once

#include "master/jobs/plan.hpp"

namespace gruppetto {

// Tells the phases of one program apart, in the same way each time that it runs.
struct PhaseId {
    int master = 0;       // its rank in MPI_COMM_WORLD
    unsigned number = 1;  // among the phases of that master
};

// The variable is the same for all phases, but each is a run, and gets files of its own.
void apply_variable_to_phase(const Environment& environment, PhaseId phase, Options& options);
// Applies GRUPPETTO_OPTIONS, and checks the result. Throws UsageError.
Plan plan_phase(Options options, PhaseId phase);

}  // namespace gruppetto
