#include "record/stored_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "record/checkpoint_file.hpp"
#include "record/declarations.hpp"
#include "record/request_box.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

namespace fs = std::filesystem;

OutputFile::OutputFile(const RunFolder& folder)
    : name_(folder.output()), file_(open(name_.c_str(), O_RDONLY | O_CLOEXEC)) {}

bool OutputFile::has(const OutputExtent& extent) const {
    return file_ && hash_bytes(read_at(file_.get(), extent.offset, extent.size)) == extent.hash;
}

std::string OutputFile::read(const OutputExtent& extent) const {
    std::string bytes = file_ ? read_at(file_.get(), extent.offset, extent.size) : "";
    if (hash_bytes(bytes) != extent.hash) {
        throw std::runtime_error(fmt::format("{} is damaged near byte {}, in the output of task {}",
                                             name_, extent.offset, extent.task));
    }
    return bytes;
}

std::vector<std::string> OutputFile::error_lines(std::span<const OutputExtent> extents) const {
    constexpr std::size_t most_bytes = 8192;
    constexpr std::size_t most_lines = 20;
    std::string tail;
    std::uint64_t size = 0;
    for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
        if (!extent->is_error_stream) continue;
        size += extent->size;
        try {
            if (tail.size() < most_bytes) tail.insert(0, read(*extent));
        } catch (const std::runtime_error& damage) {
            return {fmt::format("[{}]", printable(damage.what(), most_bytes))};
        }
    }
    if (tail.empty()) return {};
    std::string_view shown = tail;
    shown.remove_prefix(shown.size() - std::min(shown.size(), most_bytes));
    const char* const end = shown.data() + shown.size();
    if (shown.ends_with('\n')) shown.remove_suffix(1);
    auto parts = split(shown, '\n');
    parts.erase(parts.begin(),
                parts.end() - static_cast<std::ptrdiff_t>(std::min(parts.size(), most_lines)));

    std::vector<std::string> lines;
    if (const std::uint64_t left_out = size - static_cast<std::uint64_t>(end - parts[0].data())) {
        lines.push_back(fmt::format("[{} before this]", counted(left_out, "byte")));
    }
    for (const std::string_view part : parts) lines.push_back(printable(part, most_bytes));
    return lines;
}

StoredRun::StoredRun(const RunFolder& folder) try
    : folder_(folder),
      journal_(folder.journal()),
      output_(folder),
      history_(journal_, output_.size()) {
} catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("{} is not a run that can be read: {}",
                                 printable(folder.path().string()), error.what()));
}

// Returns the folders that the remaining checkpoints need.
std::set<fs::path> StoredRun::prune_checkpoints() const {
    std::set<fs::path> needed;
    for (const TaskNumber task : tasks_with_checkpoints(folder_)) {
        const auto checkpoint = history_.status(task) == TaskStatus::unfinished
                                    ? read_checkpoint(folder_, task, output_.size())
                                    : std::nullopt;
        if (!checkpoint) {
            remove_checkpoint(folder_, task);
        } else if (checkpoint->has_folder) {
            needed.insert(folder_.attempt_folder({task, checkpoint->folder}));
        }
    }
    std::error_code not_empty;
    fs::remove(folder_.checkpoints(), not_empty);
    return needed;
}

void StoredRun::tidy() const {
    remove_snapshot(folder_);
    tidy_requests(folder_);
    roll_forward();
    const std::set<fs::path> needed = prune_checkpoints();
    std::error_code absent;
    for (const fs::path& file : {folder_.access(), folder_.knock(), folder_.restarts()})
        fs::remove(file, absent);
    // Attempts may still be at work in their folders.
    if (history_.awaits_successor()) return;
    std::error_code ignored;
    std::vector<fs::path> litter;
    for (const auto& folder : fs::directory_iterator(folder_.attempts(), ignored)) {
        if (!needed.contains(folder)) litter.push_back(folder);
    }
    for (const fs::path& path : litter) fs::remove_all(path, ignored);
    fs::remove(folder_.attempts(), ignored);
}

void StoredRun::roll_forward() const {
    std::error_code absent;
    std::multimap<FolderOwner, AttemptKey> left;
    for (const auto& folder : fs::directory_iterator(folder_.attempts(), absent)) {
        if (const auto key = RunFolder::parse_attempt_folder(folder))
            left.emplace(key->owner, *key);
    }
    std::set<TaskNumber> won_in_place;
    for (const auto& folder : fs::directory_iterator(folder_.restarts(), absent)) {
        const TaskNumber task = parse_count(folder.path().filename().string()).value_or(0);
        if (history_.status(task) == TaskStatus::succeeded) won_in_place.insert(task);
    }
    if (left.empty() && won_in_place.empty()) return;
    const Declarations declared(history_);
    for (const TaskNumber task : won_in_place)
        folder_.settle({task, task_itself}, {.tasks = {task, 1}}, declared.name_of(task));
    history_.replay_of<FolderTakenOver, AttemptEnded>(Overloaded{
        [&](const FolderTakenOver& taken) {
            const auto [first, last] = left.equal_range(taken.folder);
            for (const auto& [owner, key] : std::vector(first, last))
                left.emplace(taken.attempt, key);
        },
        [&](const AttemptEnded& ended) {
            if (!ended.attempt.is_final()) return;
            const auto [first, last] = left.equal_range({ended.session, ended.attempt.id});
            for (auto folder = first; folder != last; ++folder) {
                const TaskNumber task = folder->second.task;
                if (ended.attempt.tasks.contains(task) &&
                    history_.status(task) != TaskStatus::dropped)
                    folder_.settle(folder->second, ended.attempt, declared.name_of(task));
            }
        }});
}

}  // namespace gruppetto
