// Threads that a program has started before its Farm. Runners are forked, so they have none of
// them.
#pragma once

#include <functional>

namespace gruppetto {

// Before the fork. Ends the threads of OpenMP and of libraries such as OpenBLAS, which start new
// ones when they need them. Returns how many remain besides the caller's.
unsigned end_restartable_threads();

// Returns `init` with a watch that ends the runner, and says why, if it comes to wait for ever for
// a thread that it does not have.
std::function<void()> with_deadlock_watch(std::function<void()> init);

}  // namespace gruppetto
