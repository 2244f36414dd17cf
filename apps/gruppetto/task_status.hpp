#pragma once

#include <string>

#include "record/run_folder.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

// None unless a master is at work.
std::optional<Snapshot> live_snapshot(const RunFolder& folder);

// For `gruppetto status RUN TASK`. Both throw UsageError.
// One word, in a time that does not grow with the run.
std::string state_of_task(const RunFolder& folder, std::string_view word);
std::string task_as_json(const RunFolder& folder, std::string_view word, bool one_line);

}  // namespace gruppetto
