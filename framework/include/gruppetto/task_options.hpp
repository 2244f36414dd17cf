#pragma once

#include <cstdint>

namespace gruppetto {

/// What each of a call's tasks asks for; see Farm::with. Set fields by name.
struct TaskOptions {
    /// 0 is a worker's own share.
    int cpus = 0;
    /// 0.5 shares one with another task.
    double gpus = 0;
    /// In bytes. An attempt that goes over it is ended. 0 is no limit.
    std::uint64_t mem = 0;
    /// Higher goes first.
    int priority = 0;
};

}  // namespace gruppetto
