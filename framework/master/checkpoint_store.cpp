#include "master/checkpoint_store.hpp"

namespace gruppetto {

CheckpointStore::CheckpointStore(const StoredRun& past, std::uint32_t session) : session_(session) {
    for (const TaskNumber task : tasks_with_checkpoints(past.folder())) {
        if (auto checkpoint = read_checkpoint(past.folder(), task, past.output().size())) {
            keep(task, std::make_shared<const StoredCheckpoint>(std::move(*checkpoint)));
        }
    }
}

void CheckpointStore::keep(TaskNumber task, Shared checkpoint) {
    latest_[task] = std::move(checkpoint);
    ever_.insert(task);
}

FolderOwner CheckpointStore::folder_of(AttemptId attempt) const {
    const auto found = taken_over_.find(attempt);
    return found == taken_over_.end() ? FolderOwner{session_, attempt} : found->second;
}

bool CheckpointStore::needs(const AttemptKey& folder) const {
    const auto found = latest_.find(folder.task);
    return found != latest_.end() && found->second->has_folder &&
           found->second->folder == folder.owner;
}

}  // namespace gruppetto
