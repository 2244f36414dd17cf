#include "record/checkpoint_store.hpp"

namespace gruppetto {

CheckpointStore::CheckpointStore(const StoredRun& past, std::uint32_t session)
    : folder_(past.folder()), session_(session) {
    // Tidying the run has checked them.
    for (const TaskNumber task : tasks_with_checkpoints(folder_)) {
        if (auto checkpoint = map_checkpoint(folder_, task)) replace(task, std::move(*checkpoint));
    }
}

CheckpointStore::Kept& CheckpointStore::replace(TaskNumber task, StoredCheckpoint checkpoint) {
    drop(task);
    ever_.insert(task);
    checkpoint.state = {};
    checkpoint.owner.reset();
    return latest_[task] = {std::move(checkpoint), {}, std::make_shared<char>()};
}

std::function<void()> CheckpointStore::keep(TaskNumber task, StoredCheckpoint checkpoint) {
    // It spares the master's thread a trip to the file server when such a task moves.
    constexpr std::size_t cache_size = 32U << 20U;
    const auto state = std::make_shared<const Bytes>(checkpoint.state);
    checkpoint.state = *state;
    checkpoint.owner = state;
    Kept& kept = replace(task, checkpoint);
    kept.in_memory = state;
    if (cached_bytes_ + state->size() <= cache_size) {
        cached_bytes_ += state->size();
        kept.checkpoint = checkpoint;
    }
    unwritten_bytes_ += state->size();
    return [this, task, checkpoint, is_latest = std::weak_ptr(kept.is_latest)] {
        if (!is_latest.expired()) write_checkpoint(folder_, task, checkpoint);
        unwritten_bytes_ -= checkpoint.state.size();
    };
}

std::optional<StoredCheckpoint> CheckpointStore::load(TaskNumber task) const {
    const Kept& kept = latest_.at(task);
    const auto state = kept.in_memory.lock();
    if (!state) return map_checkpoint(folder_, task);
    StoredCheckpoint checkpoint = kept.checkpoint;
    checkpoint.state = *state;
    checkpoint.owner = state;
    return checkpoint;
}

bool CheckpointStore::drop(TaskNumber task) {
    const auto kept = latest_.extract(task);
    if (!kept.empty()) cached_bytes_ -= kept.mapped().checkpoint.state.size();
    return !kept.empty();
}

FolderOwner CheckpointStore::folder_of(AttemptId attempt) const {
    const auto found = taken_over_.find(attempt);
    return found == taken_over_.end() ? own_folder_of(attempt, session_) : found->second;
}

bool CheckpointStore::needs(const AttemptKey& folder) const {
    const auto found = latest_.find(folder.task);
    return found != latest_.end() && found->second.checkpoint.has_folder &&
           found->second.checkpoint.folder == folder.owner;
}

}  // namespace gruppetto
