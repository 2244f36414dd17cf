// Why attempts were slow. Each is compared with the median of its step's finished tasks, so this
// is correlation, and an attempt may have several causes. docs/guides/causes.md has the rules.
#pragma once

#include "analysis/run_view.hpp"

namespace gruppetto {

enum class Cause : std::uint8_t {
    cpu_contention,
    throttling,
    memory_pressure,
    io_wait,
    slower_processor,
    larger_task,
    overloaded_master,
    unknown_cause,
};

// As in JSON and CSV, and as in a sentence.
std::string_view name_of(Cause cause);
std::string_view words_for(Cause cause);

struct Finding {
    Cause cause{};
    std::string evidence;
};

struct Straggler {
    const AttemptView* attempt = nullptr;
    double lateness = 1;  // the factor by which it was longer or slower than its peers
    double slowdown = 1;  // the part of that factor which is shown to have lain with its worker
    bool was_faster_elsewhere = false;  // another attempt of its task was
    std::vector<Finding> findings{};

    // Of its worker's time, beyond what a usual worker would have needed.
    Seconds lost_seconds() const { return attempt->seconds() * (1 - 1 / slowdown); }
};

// In the order of `run.attempts`, into which they point.
std::vector<Straggler> find_stragglers(const RunView& run);
std::map<Cause, std::uint64_t> count_causes(const std::vector<Straggler>& stragglers);
// "CPU contention (it waited ...) and ..."
std::string describe(const std::vector<Finding>& findings);

}  // namespace gruppetto
