// Threads that a program has started before its Farm. Runners are forked, so they have none of
// them.
#pragma once

#include <functional>
#include <string_view>

namespace gruppetto {

// Call this before runners are forked. It ends the threads of OpenMP and of libraries such as
// OpenBLAS, which start new ones when they need them. Returns how many threads remain besides the
// caller's.
unsigned end_restartable_threads();

// If there are such threads, wraps `init` so that it also starts a watchdog. That ends the runner,
// and says why, if the runner waits for ever for a thread that was lost in the fork.
std::function<void()> with_deadlock_watch(std::function<void()> init, unsigned early_threads);

// `fork` and `init` are the user's names for what forks the runners, and for their hook.
void warn_of_early_threads(unsigned count, std::string_view fork, std::string_view init);

}  // namespace gruppetto
