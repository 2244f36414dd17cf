// Kernels' inputs on their way into the journal: all of them for --keep-values, and those of failed
// tasks in brief.
#pragma once

#include <set>

#include "master/jobs/catalogue.hpp"

namespace gruppetto {

// Empty for a command, and for an input of which nothing is known.
std::string brief_input(const NumberedJob& job, std::uint64_t position);

void keep_inputs(const NumberedJob& job, QueuedRange range, const Catalogue::Journal& journal);

// A task's input is journalled when it ends, as it may not be known before. This sees to the rest.
class ValueKeeper {
public:
    ValueKeeper(bool is_on, const History& past);

    bool is_on() const { return is_on_; }
    // Journals the inputs of tasks that have ended in a session without --keep-values. Returns a
    // sentence for what cannot be kept of a kernel that it sees for the first time.
    std::optional<std::string> admit(const NumberedJob& job, const Catalogue::Journal& journal);

private:
    bool was_kept(TaskNumber task) const { return task < was_kept_.size() && was_kept_[task]; }

    bool is_on_;
    std::vector<bool> was_kept_;  // by task number
    std::set<StepId> kernels_seen_;
};

}  // namespace gruppetto
