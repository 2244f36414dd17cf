// Times a fixed piece of work on the caller's CPUs.
//
// It counts CPU time, so a task that shares the CPU does not lower the scores. Each step of the
// arithmetic waits for the one before, so the core is never full, and a busy sibling thread costs
// it little.
#pragma once

#include <optional>

#include "model/messages.hpp"
#include "probes/perf_event.hpp"

namespace gruppetto {

// Steps of arithmetic a CPU second: the median over rounds of a fraction of a millisecond.
double arithmetic_speed(Seconds length);

class SpeedProbe {
public:
    // Takes `length` of CPU time, or for a long probe of elapsed time.
    Probe run(Seconds length);

private:
    struct Counters {
        EventCounter cycles;
        EventCounter instructions;
    };
    std::optional<Counters> counters_;
    bool has_run_ = false;
};

}  // namespace gruppetto
