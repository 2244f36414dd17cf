#pragma once

#include "base/seconds.hpp"
#include "model/ids.hpp"

namespace gruppetto {

// After this many, a task gets no further copy: one that always fails would get them for ever.
constexpr std::uint32_t most_failed_copies = 3;
// A task fails once this many workers have been lost under it.
constexpr std::uint32_t losses_to_fail = 3;

// A range of tasks of one step, which have all been through the same so far.
struct Work {
    TaskRange tasks;
    StepId step{};
    std::uint64_t largest_batch = 1;
    std::uint32_t attempts = 0;
    std::uint32_t failures = 0;
    std::uint32_t backups = 0;           // copies and reruns that a policy asked for
    WorkerId avoid{};                    // the worker on which it last failed or was given up
    bool recheck = false;                // runs again only to tell a bad task from a bad worker
    Seconds expected_seconds = unknown;  // the baseline until a task of its step has finished
    std::uint64_t most_held = 1;  // batches that may wait at a worker, where they cannot grow
    std::uint32_t failed_copies = 0;
    double size = unknown;       // of each of its tasks, as the user declares it; any unit
    std::uint32_t losses = 0;    // workers that were lost under it in earlier sessions
    bool lost_in_batch = false;  // a worker was lost under a batch that held these tasks
    bool long_shot = false;      // it fits before the deadline only if its size overstates it
    bool out_of_turn = false;    // a policy picked it for its worker, from the back of the queue
    std::int64_t turn = 0;       // its place among the queued work of all steps; lowest first
};

}  // namespace gruppetto
