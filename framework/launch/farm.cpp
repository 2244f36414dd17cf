#include <unistd.h>

#include <cstdio>
#include <gruppetto/farm.hpp>

#include "base/errors.hpp"
#include "base/float_environment.hpp"
#include "base/hints.hpp"
#include "launch/launcher.hpp"
#include "launch/options.hpp"
#include "launch/rank.hpp"
#include "launch/serial_start.hpp"
#include "launch/supervisor.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

Plan plan_kernels(Options options, const Environment& environment) {
    apply_options_variable(environment, options);
    return make_plan_for_kernels(std::move(options), environment);
}

}  // namespace

Farm::Farm(int argc, char** argv, Options options) : Caller(nullptr, {}) {
    static bool made_before = false;
    if (std::exchange(made_before, true)) {
        throw std::logic_error(
            "a program has one gruppetto::Farm; call map on it as often as you like");
    }
    const FloatEnvironment floats(FloatsOf::library);
    expect_options_in_variable();
    int code = exit_code::internal;
    try {
        if (mpi_world::already_started()) {
            throw UsageError(
                "Farm was made after MPI_Init; it starts and ends MPI itself, so remove MPI_Init "
                "and MPI_Finalize, or keep them and use run_on from <gruppetto/mpi.hpp>");
        }
        become_keeper_if_asked(options.init);
        become_node_if_asked(options.init, KeeperStart::afresh);
        if (is_started_for_farm()) {
            runtime_ = join_farm([&](const Environment& environment,
                                     const Bytes*) { return plan_kernels(options, environment); },
                                 options.init, KeeperStart::afresh);
            return;
        }
        const Arguments arguments = argc > 1 ? Arguments(argv + 1, argv + argc) : Arguments();
        const auto relayed = supervise_if_relayed();
        if (relayed) _exit(*relayed);
        Plan plan = plan_kernels(options, current_environment());
        if (plan.options.serial) {
            runtime_ = start_serial_farm(std::move(plan), options.init);
            return;
        }
        code = supervise(plan.options, arguments, {});
    } catch (...) {
        code = report_current_exception();
    }
    // Without destructors: what the rest of main would have done, the master has done.
    std::fflush(stdout);
    _exit(code);
}

}  // namespace gruppetto
