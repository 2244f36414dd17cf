#include "embedded/phase_plan.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "launch/launcher.hpp"
#include "launch/options.hpp"

namespace gruppetto {
namespace {

// RUN, RUN-phase2, RUN-rank4, RUN-rank4-phase2.
std::filesystem::path path_for(PhaseId phase, std::filesystem::path path) {
    if (!path.has_filename()) path = path.parent_path();
    if (phase.master > 0) path += fmt::format("-rank{}", phase.master);
    if (phase.number > 1) path += fmt::format("-phase{}", phase.number);
    return path;
}

}  // namespace

void apply_variable_to_phase(const Environment& environment, PhaseId phase, Options& options) try {
    apply_options_variable(environment, options);
    Options given;
    apply_options_variable(environment, given);
    for (const auto path : {&Options::out, &Options::joblog, &Options::history}) {
        if (!(given.*path).empty()) options.*path = path_for(phase, given.*path);
    }
} catch (const PrintAndExit&) {
    throw UsageError("GRUPPETTO_OPTIONS: `gruppetto run --help` lists the options");
}

Plan plan_phase(Options options, PhaseId phase) {
    const Environment environment = without_rank_identity(current_environment());
    apply_variable_to_phase(environment, phase, options);
    if (options.init) {
        throw UsageError(
            "Options::init comes too late for run_on, as runners stem from before MPI_Init; give "
            "it to the constructor of Runners");
    }
    if (options.requeue)
        throw UsageError("--requeue would end the program, which run_on never does");
    if (options.transport == "mpi")
        throw UsageError("--transport mpi is not for run_on, which leaves MPI to the program");
    // Only a Farm's ranks cannot do these two, so make_plan would refuse them under a launcher.
    if (options.transport == "tcp") options.transport = "auto";
    const bool serial = std::exchange(options.serial, false);
    Plan plan = make_plan_for_kernels(std::move(options), environment);
    plan.options.serial = serial;
    plan.campaign.reset();
    return plan;
}

}  // namespace gruppetto
