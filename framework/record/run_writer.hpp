// A run's folder, opened for a session: locked, checked, and mended if it is resumed.
#pragma once

#include <memory>

#include "record/stored_run.hpp"

namespace gruppetto {

enum class IfOccupied { refuse, overwrite, resume };

struct WritableRun {
    RunFolder folder;  // absolute
    std::string name;  // as the user knows it
    Fd journal;
    Fd output;
    std::unique_ptr<StoredRun> past;  // as it was before this session; empty for a new run
};

// An empty path is a new folder under gruppetto-runs/. `accept` sees the past before anything is
// changed, and may throw. All failures are UsageError.
WritableRun open_for_writing(const std::filesystem::path& path, IfOccupied if_occupied,
                             const std::function<void(const History&)>& accept);

}  // namespace gruppetto
