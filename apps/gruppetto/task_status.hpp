#pragma once

#include <string>

#include "record/run_folder.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

// None unless a master is at work.
std::optional<Snapshot> live_snapshot(const RunFolder& folder);

struct TaskStatusText {
    std::string text;  // one word, or with `json` an object
    bool may_change = false;
};
// For `gruppetto status RUN TASK`. Throws UsageError.
TaskStatusText status_of_task(const RunFolder& folder, std::string_view word, bool json,
                              bool one_line);

}  // namespace gruppetto
