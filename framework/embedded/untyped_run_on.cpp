// run_on for C, and through it for Fortran.
#include <fmt/format.h>
#include <gruppetto/mpi.h>

#include <gruppetto/mpi.hpp>

#include "base/errors.hpp"
#include "bindings/current_farm.hpp"
#include "bindings/status.hpp"
#include "embedded/embedded_rank.hpp"
#include "embedded/phase_end.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

std::optional<EmbeddedRank> own_rank;

void call_untyped_phase(Farm& farm, int (*phase)(void*), void* data) {
    if (phase == nullptr) throw UsageError("gruppetto_run_on: the phase is NULL");
    const CurrentFarm current(farm);
    const int status = phase(data);
    // A negative status is one of ours that the phase passes on.
    if (status < 0 && *gruppetto_error() != '\0') throw PhaseStatus(status, gruppetto_error());
    if (status != 0) throw PhaseStatus(status, fmt::format("the phase returned status {}", status));
}

// As status_of(), with the exceptions that only run_on has.
int status_of_phase(const std::function<void()>& action) noexcept {
    try {
        action();
        return GRUPPETTO_OK;
    } catch (...) {
        const int status = status_of_current_exception();  // which keeps the message
        try {
            throw;
        } catch (const PhaseStatus& returned) {
            return returned.status;
        } catch (const std::logic_error&) {
            return GRUPPETTO_BAD_CALL;
        } catch (...) {
            return status;
        }
    }
}

}  // namespace
}  // namespace gruppetto

int gruppetto_start_runners(int (*init)()) {
    using namespace gruppetto;
    return status_of_phase([&] {
        require_stage(FarmStage::before_start, "gruppetto_start_runners");
        close_registration();
        own_rank.emplace(options_from(nullptr, init, "gruppetto_start_runners").init);
    });
}

int gruppetto_run_on(MPI_Comm comm, const char* options, int (*phase)(void*), void* data) {
    using namespace gruppetto;
    return status_of_phase([&] {
        if (!own_rank)
            throw UsageError("gruppetto_run_on needs gruppetto_start_runners, before MPI_Init");
        own_rank->run_on(
            comm, [&] { return options_from(options, nullptr, "gruppetto_run_on"); },
            [&](Farm& farm) { call_untyped_phase(farm, phase, data); });
    });
}

// Fortran's handles can be converted only while MPI runs, and run_on says so otherwise.
extern "C" int gruppetto_detail_run_on(int comm, const char* options, int (*phase)(void*),
                                       void* data) {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    const bool mpi_runs = gruppetto::mpi_world::already_started() && has_ended == 0;
    return gruppetto_run_on(mpi_runs ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, options, phase, data);
}
