// `gruppetto output` for one task. Both return the exit code, and throw UsageError.
#pragma once

#include "record/stored_run.hpp"

namespace gruppetto {

// `attempt` is 0 for the one that tells most.
int print_task_output(const RunFolder& folder, const std::string& word, Stream stream,
                      std::uint32_t attempt);
// Until the task has ended, or the run has stopped.
int follow_task_output(const RunFolder& folder, const std::string& word, Stream stream);

// False if some of it is damaged, which does not hide the rest.
bool print_output(const OutputFile& file, const std::vector<OutputExtent>& extents);

}  // namespace gruppetto
