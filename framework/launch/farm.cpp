#include <unistd.h>

#include <cstdio>
#include <gruppetto/farm.hpp>

#include "base/errors.hpp"
#include "launch/options.hpp"
#include "launch/rank.hpp"
#include "launch/supervisor.hpp"
#include "wire/mpi_world.hpp"

namespace gruppetto {
namespace {

Plan plan_kernels(Options options, const Environment& environment) {
    apply_options_variable(environment, options);
    Plan plan = make_plan(std::move(options), environment);
    plan.kernels = true;
    plan.program = linked_program_files();
    return plan;
}

}  // namespace

Farm::Farm(int argc, char** argv, Options options) {
    static bool made_before = false;
    if (std::exchange(made_before, true)) {
        throw std::logic_error(
            "a program has one gruppetto::Farm; call map on it as often as you like");
    }
    int code = exit_code::internal;
    try {
        if (mpi_world::already_started()) {
            throw UsageError(
                "Farm was made after MPI_Init; it starts and ends MPI itself, so remove MPI_Init "
                "and MPI_Finalize");
        }
        if (started_by_launcher()) {
            join_farm([&](const Environment& environment,
                          const Bytes*) { return plan_kernels(options, environment); },
                      options.init);
            return;
        }
        const Arguments arguments = argc > 1 ? Arguments(argv + 1, argv + argc) : Arguments();
        const auto relayed = supervise_if_relayed();
        code = relayed
                   ? *relayed
                   : supervise(plan_kernels(options, current_environment()).options, arguments, {});
    } catch (...) {
        code = report_current_exception();
    }
    // Without destructors: what the rest of main would have done, the master has done.
    std::fflush(stdout);
    _exit(code);
}

Farm::~Farm() {
    close_farm();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): there is none without a Farm
detail::Answers Farm::run(detail::Job job) {
    return run_on_farm({std::move(job)});
}

}  // namespace gruppetto
