#pragma once

#include <memory>

#include "base/seconds.hpp"
#include "model/ids.hpp"
#include "model/resources.hpp"

namespace gruppetto {

// After this many, a task gets no further copy: one that always fails would get them for ever.
constexpr std::uint32_t most_failed_copies = 3;
// That may wait at a worker whose tasks are short.
constexpr std::uint64_t most_held_commands = 8;
// A task fails once this many workers have been lost under it.
constexpr std::uint32_t losses_to_fail = 3;

// The greatest starts first.
struct Precedence {
    std::int32_t priority = 0;
    float path = 0;  // seconds from its start to the end of all after it; 0 if that cannot matter
    std::uint32_t cpus = 0;  // wide tasks go first, as narrow ones fill the gaps that they leave
    float seconds = 0;       // its path, even if that is 0 above

    auto operator<=>(const Precedence&) const = default;
};

// The tasks that a graph has not released yet.
struct WorkToCome {
    std::uint64_t tasks = 0;
    Seconds cpu_seconds = 0;   // by their declared or learned times
    Seconds longest_path = 0;  // among those that are ready
    bool is_estimated = true;  // those times are no mere guess
    bool is_imminent = false;  // some need no further attempt to end before they are released
};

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

    std::shared_ptr<const Terms> terms{};
    Precedence precedence{};
    // For a task of a graph, which is always a range of one.
    float path_after = 0;           // seconds from its end to the end of all that comes after it
    bool time_is_declared = false;  // in `expected_seconds`

    const Shape& shape() const {
        static constexpr Shape one_cpu;
        return terms ? terms->shape : one_cpu;
    }
    bool has_terms_from(Terms::Source source) const { return terms && terms->source == source; }
    bool is_of_graph() const { return has_terms_from(Terms::Source::attributes); }
    bool restarts() const { return terms && terms->restarts; }
};

}  // namespace gruppetto
