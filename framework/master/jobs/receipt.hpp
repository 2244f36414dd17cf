#pragma once

#include <atomic>
#include <cstdint>

namespace gruppetto {

// How far the publisher's queues must get before all that concerns one job is published. Each is a
// WorkQueue::Mark.
struct Receipt {
    std::atomic<std::uint64_t> files{0};
    std::atomic<std::uint64_t> out{0};
    std::atomic<std::uint64_t> err{0};
};

}  // namespace gruppetto
