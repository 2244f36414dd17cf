#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/seconds.hpp"

namespace gruppetto {

inline Seconds to_seconds(const timespec& time) {
    return static_cast<Seconds>(time.tv_sec) + static_cast<Seconds>(time.tv_nsec) * 1e-9;
}

inline Seconds read_clock(clockid_t clock) {
    timespec time{};
    return clock_gettime(clock, &time) == 0 ? to_seconds(time) : 0;
}

// The same in every process of a host.
inline Seconds steady_now() {
    return read_clock(CLOCK_MONOTONIC);
}

inline void sleep_for(Seconds seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// MPI has no sleeping wait, so ranks poll. Sleeping for a small share of the time since the last
// event keeps the added delay at that share, whether tasks take microseconds or hours.
inline Seconds poll_pause(Seconds since_last_event) {
    constexpr Seconds spin = 50e-6;
    constexpr Seconds longest = 0.01;
    return since_last_event < spin ? 0 : std::min(since_last_event / 32, longest);
}

}  // namespace gruppetto
