// The backtrace of a runner that crashes. The runner leaves bare addresses in memory that it shares
// with its keeper, which looks up their names.
//
// A crashed process cannot be trusted: its heap or stack may be corrupt, and its locks taken. So
// its signal handler forks, and the child walks the stack. Whatever happens to that child, the
// signal then goes where it would have gone, but past gfortran's handler.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/shared_memory.hpp"

namespace gruppetto {

struct CrashedStack;

class CrashTrace {
public:
    CrashTrace();

    // In the runner. Traces end below the caller.
    void watch_this_process();
    // Due before each batch, as a handler of the program's may have recovered from a signal.
    static void forget_recovered_signal();

    // In the keeper, for a runner that has ended with this wait status. Empty unless it crashed.
    std::string take(int status);

private:
    SharedBuffer memory_;
    CrashedStack& stack_;
    // Reading debug information is slow, and a kernel often crashes for many inputs in one place.
    std::vector<std::uintptr_t> last_calls_;
    std::string last_description_;
};

}  // namespace gruppetto
