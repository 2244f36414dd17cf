// `--inject slowcpu`: timer interrupts take a part of each CPU second from a keeper and its tasks.
// As under thermal throttling, no signal is sent, sleeps keep their length and the CPU share stays.
#pragma once

#include <optional>
#include <vector>

#include "node/runner_channels.hpp"
#include "probes/perf_event.hpp"

namespace gruppetto {

class SlowCpu {
public:
    SlowCpu() = default;
    // Injections must be in order of time. Finding the period for one takes some tens of
    // milliseconds, as the cost of an interrupt differs from host to host.
    SlowCpu(const std::vector<Injection>& injections, Seconds start);

    // Switches to the latest injection that is due.
    void keep_time(Seconds now);
    const SlowCpuOutcome& outcome() const { return outcome_; }

private:
    struct Stretch {
        Seconds from = 0;
        std::optional<InterruptTimer> timer;  // none at full speed
    };

    Seconds period_for(double factor);

    std::vector<Stretch> stretches_;
    std::size_t begun_ = 0;
    SlowCpuOutcome outcome_;
};

// What the user should know, if anything.
std::optional<Notice> slow_cpu_notice(const SlowCpuOutcome& outcome);

}  // namespace gruppetto
