#include "master/jobs/past_results.hpp"

#include "master/jobs/numbered_job.hpp"

namespace gruppetto {

void PastResults::take(const AttemptEnded& ended) {
    if (ended.results.empty()) return;
    const TaskRange tasks = ended.attempt.tasks;
    // A later result replaces one that was set aside because its output was lost.
    attempts_.erase(attempts_.lower_bound(tasks.first), attempts_.lower_bound(tasks.end()));
    attempts_[tasks.first] = {tasks, ended.results};
}

std::string_view PastResults::of(TaskNumber task, detail::ItemFormat format) {
    const auto after = attempts_.upper_bound(task);
    if (after == attempts_.begin()) return {};
    OfAttempt& stored = std::prev(after)->second;
    if (!stored.tasks.contains(task)) return {};
    const std::uint64_t index = task - stored.tasks.first;
    if (format.fixed_size != 0) {
        if (stored.bytes.size() != stored.tasks.count * format.fixed_size) return {};
        return stored.bytes.substr(index * format.fixed_size, format.fixed_size);
    }
    if (stored.offsets.empty()) stored.offsets = item_offsets(stored.bytes, stored.tasks.count);
    if (index + 1 >= stored.offsets.size()) return {};
    const std::string_view result = stored.bytes.substr(
        stored.offsets[index], stored.offsets[index + 1] - stored.offsets[index]);
    // Tasks are mostly asked for in order, and a stream has too many to keep a number for each.
    if (index + 1 == stored.tasks.count) stored.offsets = std::vector<std::size_t>();
    return result;
}

}  // namespace gruppetto
