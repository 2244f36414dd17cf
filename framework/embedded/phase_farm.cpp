#include "embedded/phase_farm.hpp"

#include <gruppetto/mpi.hpp>

#include "base/errors.hpp"
#include "base/float_environment.hpp"
#include "embedded/phase_end.hpp"
#include "launch/node_orders.hpp"
#include "runtime/phase_master.hpp"
#include "runtime/serial_farm.hpp"

namespace gruppetto {
namespace {

// Calls the phase, and closes the run. `await_end` then returns what has cut that short, if any.
void call_phase(const std::shared_ptr<detail::Runtime>& runtime, const PhaseBody& phase,
                const std::function<std::exception_ptr()>& await_end) {
    try {
        Farm farm = detail::FarmAccess::make(runtime);
        const FloatEnvironment floats(FloatsOf::program);
        phase(farm);
    } catch (const PhaseStatus&) {
        // In C and Fortran, a stop reaches the phase only as a call that fails.
        if (const auto stop = await_end()) std::rethrow_exception(stop);
        throw;
    } catch (...) {
        await_end();
        throw;
    }
    if (const auto stop = await_end()) std::rethrow_exception(stop);
    if (!runtime->finish(false)) throw std::runtime_error("some of the run could not be written");
}

}  // namespace

void lead_phase(Plan plan, const std::vector<unsigned>& workers,
                const std::function<void(const Invitation&)>& invite, const PhaseBody& phase) {
    const std::uint64_t party = plan.party = draw_token();
    const auto open = [&] { return std::make_shared<PhaseMaster>(std::move(plan), workers); };
    const std::shared_ptr<PhaseMaster> master = without_signals(open).get();
    if (!master->access()) throw std::runtime_error("the master cannot listen for its workers");
    invite({*master->access(), master->run_folder(), party});
    master->await_planned_agents();
    auto serving = without_signals([&] { return master->see_through({}); });
    call_phase(master, phase, [&] {
        master->leave(exit_code::success);
        return serving.get();
    });
}

void run_phase_serially(Plan plan, const std::function<void()>& init, const PhaseBody& phase) {
    static const std::atomic<bool> signalled{false};
    std::exception_ptr stop;
    const auto farm =
        std::make_shared<SerialFarm>(std::move(plan), init, signalled, [&](const std::string& why) {
            std::rethrow_exception(stop = std::make_exception_ptr(RunStopped(why)));
        });
    call_phase(farm, phase, [&] { return stop; });
}

}  // namespace gruppetto
