#include "record/snapshot.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/replace_file.hpp"

namespace gruppetto {
namespace {

Bytes seal_of(std::string_view content) {
    return encode(hash_bytes(content, hash_bytes("status " GRUPPETTO_VERSION)));
}

std::string draft_of(const RunFolder& folder) {
    return folder.snapshot().string() + ".part";
}

}  // namespace

const WorkerSnapshot* Snapshot::worker_on(TaskNumber task) const {
    const auto found = std::ranges::find_if(workers, [&](const WorkerSnapshot& worker) {
        return TaskRange{worker.task, worker.tasks}.contains(task);
    });
    return found == workers.end() ? nullptr : &*found;
}

std::vector<std::size_t> oldest_tasks_in(const Snapshot& snapshot) {
    std::vector<std::size_t> busy;
    for (std::size_t index = 0; index < snapshot.workers.size(); ++index) {
        if (snapshot.workers[index].task != 0) busy.push_back(index);
    }
    std::vector<std::size_t> oldest(std::min(busy.size(), Snapshot::most_commands));
    const auto youth = [&](std::size_t index) {
        return std::pair(-snapshot.workers[index].age, index);
    };
    std::ranges::partial_sort_copy(busy, oldest, {}, youth, youth);
    return oldest;
}

void remember(std::vector<Event>& latest, Seconds time, std::string text) {
    if (latest.size() == Snapshot::most_events) latest.erase(latest.begin());
    latest.push_back({time, std::move(text)});
}

void write_snapshot(const RunFolder& folder, const Snapshot& snapshot) {
    const Bytes content = encode(snapshot);
    try {
        replace_file(folder.snapshot(), draft_of(folder), {seal_of(content), content});
    } catch (const std::system_error&) {
        remove_snapshot(folder);
    }
}

std::optional<Snapshot> read_snapshot(const RunFolder& folder) {
    const Bytes file = try_read_file(folder.snapshot()).value_or("");
    const std::string_view content =
        std::string_view(file).substr(std::min(file.size(), sizeof(std::uint64_t)));
    if (!file.starts_with(seal_of(content))) return std::nullopt;
    return decode<Snapshot>(content);
}

void remove_snapshot(const RunFolder& folder) {
    unlink(draft_of(folder).c_str());
    unlink(folder.snapshot().c_str());
}

}  // namespace gruppetto
