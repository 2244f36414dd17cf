// The kernel's performance events, for the calling thread. Whether it allows them depends on the
// hardware, the hypervisor and kernel.perf_event_paranoid.
#pragma once

#include <cstdint>

#include "base/file.hpp"
#include "base/seconds.hpp"

namespace gruppetto {

class EventCounter {
public:
    // `type` and `event` are as in perf_event_open(2). Only user space is counted.
    EventCounter(std::uint32_t type, std::uint64_t event);
    static EventCounter of_cycles();
    static EventCounter of_instructions();

    // Unknown if the kernel refuses, or has had to share the counter with others.
    double count() const;

private:
    Fd event_;
};

// Interrupts this thread, and the processes that it starts from now on, after each `period` of
// their CPU time. They are charged for the interrupts, and so get less done in a CPU second.
class InterruptTimer {
public:
    // It starts switched off. Throws std::system_error.
    explicit InterruptTimer(Seconds period);
    void switch_to(bool on) const;

private:
    Fd event_;
};

}  // namespace gruppetto
