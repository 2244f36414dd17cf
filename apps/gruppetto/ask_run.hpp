// Gets a request served, whatever state the run is in: by its master, or else by this process.
// Refusals are UsageError.
#pragma once

#include "record/request_box.hpp"

namespace gruppetto {

// Throws unless the folder holds a run, or a job has been submitted for one.
void require_run(const RunFolder& folder);

// None if the run's master is suspended. The request is then checked and kept, and is served once
// that goes on or has ended.
std::optional<Answer> ask_run(const RunFolder& folder, const Request& request);

// To follow "they will run": when that is, for a run without a master.
std::string at_next_start(const RunFolder& folder);

// Null unless this process is a task of that very run.
const char* file_for_own_additions(const RunFolder& folder);

}  // namespace gruppetto
