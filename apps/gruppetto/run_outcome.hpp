// Waits for a run's end, through all its jobs and their requeues, and tells its exit code.
#pragma once

#include "record/run_folder.hpp"

namespace gruppetto {

// Throws UsageError if the folder holds no run.
int wait_for_run(const RunFolder& folder);

}  // namespace gruppetto
