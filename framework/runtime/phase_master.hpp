// A master that begins and ends within a process that goes on. Its nodes talk TCP.
#pragma once

#include <csignal>

#include "runtime/master.hpp"

namespace gruppetto {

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
    WithRoster(const std::vector<unsigned>& workers, std::unique_ptr<Link> near_link)
        : roster(nullptr, workers) {
        roster.wire().add_near_link(std::move(near_link));
    }

    Roster roster;
};

class PhaseMaster : private WithRoster, public Master {
public:
    PhaseMaster(Plan plan, const std::vector<unsigned>& workers,
                std::unique_ptr<Link> near_link = {})
        : WithRoster(workers, std::move(near_link)), Master(std::move(plan), roster) {}

    // Returns what has kept the run from its end, if anything.
    std::exception_ptr see_through(const Interruptions& interruptions) {
        std::exception_ptr failure;
        try {
            serve(interruptions, [] {});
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

}  // namespace gruppetto
