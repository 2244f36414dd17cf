// How one task stands at this moment, and why it is not running yet.
#pragma once

#include "record/declarations.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

struct TaskStanding {
    // succeeded, failed, skipped, cancelled, dropped, running, waiting (for its parents) or queued.
    std::string_view state;
    std::string reason{};  // the rest of a sentence; empty if it runs or has a result
    std::vector<TaskNumber> open_parents{};
    const WorkerSnapshot* worker = nullptr;  // that runs it
};

// `live` is null unless the run has a master.
TaskStanding standing_of_task(const History& history, const Declarations& declared, TaskNumber task,
                              const Snapshot* live);

}  // namespace gruppetto
