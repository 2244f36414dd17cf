// The latest state of each task that checkpoints, and which attempts work in whose folders.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "record/checkpoint_file.hpp"
#include "record/stored_run.hpp"

namespace gruppetto {

class CheckpointStore {
public:
    using Shared = std::shared_ptr<const StoredCheckpoint>;

    // With those that earlier sessions left.
    CheckpointStore(const StoredRun& past, std::uint32_t session);

    const std::map<TaskNumber, Shared>& latest() const { return latest_; }
    void keep(TaskNumber task, Shared checkpoint);
    // False if there was none.
    bool drop(TaskNumber task) { return latest_.erase(task) > 0; }

    void take_over(AttemptId attempt, FolderOwner folder) { taken_over_[attempt] = folder; }
    FolderOwner folder_of(AttemptId attempt) const;
    void forget(AttemptId attempt) { taken_over_.erase(attempt); }
    // Whether the task's latest checkpoint needs the folder.
    bool needs(const AttemptKey& folder) const;
    // Then its attempts may share output, and a loser's cannot be discarded.
    bool ever_had_one(TaskNumber task) const { return ever_.contains(task); }

private:
    std::uint32_t session_;
    std::map<TaskNumber, Shared> latest_;
    std::set<TaskNumber> ever_;
    std::map<AttemptId, FolderOwner> taken_over_;
};

}  // namespace gruppetto
