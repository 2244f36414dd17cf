// A change to a run that is not live, written straight into its journal.
#pragma once

#include "record/journal_writer.hpp"

namespace gruppetto {

// `check` sees the run before anything is changed, and may throw. A run that has a master, or a job
// that is queued or running, is refused with UsageError.
void amend_run(const std::filesystem::path& path, const std::function<void(const History&)>& check,
               const std::function<void(const WritableRun&, JournalWriter&)>& change);

}  // namespace gruppetto
