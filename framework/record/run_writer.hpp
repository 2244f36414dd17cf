// A run's folder, opened for a session: claimed, checked, and mended if it is resumed.
#pragma once

#include <memory>

#include "record/run_claim.hpp"
#include "record/stored_run.hpp"

namespace gruppetto {

enum class IfOccupied { refuse, overwrite, resume };

struct WritableRun {
    RunFolder folder;  // absolute
    std::string name;  // as the user knows it
    std::unique_ptr<RunClaim> claim;
    Fd journal;
    Fd output;
    std::unique_ptr<StoredRun> past;  // as it was before this session; empty for a new run
};

// A name under gruppetto-runs/ that is free at this moment.
std::filesystem::path dated_folder_name();
// Throws UsageError for a folder with other things in it, which --overwrite might remove.
void refuse_foreign_folder(const std::filesystem::path& path);
[[noreturn]] void refuse_occupied_folder(const std::filesystem::path& path);

// An empty path is a new folder under gruppetto-runs/. Both functions see the past before anything
// is changed: `if_occupied` as it is found, and `accept`, which may throw, as it will be used. All
// failures are UsageError.
//
// With `stand_by` it waits while another master is at work, and calls that in between. It may
// throw.
WritableRun open_for_writing(const std::filesystem::path& path,
                             const std::function<IfOccupied(const History&)>& if_occupied,
                             const std::function<void(const History&)>& accept,
                             const std::function<void()>& stand_by = {},
                             Tenure tenure = Tenure::session);

}  // namespace gruppetto
