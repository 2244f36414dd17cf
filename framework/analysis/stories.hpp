// What happened to a task or a worker, and why, in sentences that are safe to print.
#pragma once

#include "analysis/suspects.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

// `live` is null unless the run has a master.
std::string story_of_task(const RunView& run, TaskNumber task, const Snapshot* live = nullptr);
std::string story_of_worker(const RunView& run, WorkerId worker);
// The whole run's, in a sentence or two.
std::string main_finding(const RunView& run, const std::vector<Straggler>& stragglers,
                         const std::vector<SuspectHost>& suspects);

}  // namespace gruppetto
