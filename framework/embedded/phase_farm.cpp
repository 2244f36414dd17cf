#include "embedded/phase_farm.hpp"

#include <csignal>
#include <gruppetto/mpi.hpp>

#include "base/errors.hpp"
#include "base/float_environment.hpp"
#include "embedded/phase_end.hpp"
#include "launch/node_orders.hpp"
#include "runtime/master.hpp"
#include "runtime/serial_farm.hpp"

namespace gruppetto {
namespace {

// On a thread that gets none of the program's signals, as do the threads that it starts. So a write
// to a closed pipe fails there, and does not end the process.
template <class Work>
auto without_signals(Work work) {
    struct Blocked {
        Blocked() {
            pthread_sigmask(SIG_SETMASK, nullptr, &before);
            block_all_signals();
        }
        ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } const blocked;
    return std::async(std::launch::async, std::move(work));
}

// A base class, so that the roster is made before the master and outlives it.
struct WithRoster {
    explicit WithRoster(const std::vector<unsigned>& workers) : roster(nullptr, workers) {}

    Roster roster;
};

class PhaseMaster : private WithRoster, public Master {
public:
    PhaseMaster(Plan plan, const std::vector<unsigned>& workers)
        : WithRoster(workers), Master(std::move(plan), roster) {}

    // Returns what has kept the run from its end, if anything.
    std::exception_ptr see_through() {
        std::exception_ptr failure;
        try {
            serve(Interruptions{}, [] {});
            if (!stop_words().empty()) failure = std::make_exception_ptr(RunStopped(stop_words()));
            roster.dismiss(silent_peers());
        } catch (...) {
            if (!failure) failure = std::current_exception();
        }
        // Only now, as the wire may have been sending inputs from the callers' memory.
        release_callers(failure ? failure
                                : std::make_exception_ptr(std::logic_error("the farm has ended")));
        return failure;
    }
};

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
    auto serving = without_signals([&] { return master->see_through(); });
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
