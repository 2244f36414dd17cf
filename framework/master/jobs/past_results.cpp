#include "master/jobs/past_results.hpp"

#include "master/jobs/numbered_job.hpp"

namespace gruppetto {

void PastResults::split_at(TaskNumber task) {
    const auto after = attempts_.lower_bound(task);
    if (after == attempts_.begin()) return;
    OfAttempt& before = std::prev(after)->second;
    if (before.end <= task) return;
    attempts_[task] = before;
    before.end = task;
}

// A task that has run again replaces its result, even if the new one was not journalled.
void PastResults::take(const AttemptEnded& ended) {
    if (ended.attempt.outcome != Outcome::succeeded) return;
    const TaskRange tasks = ended.attempt.tasks;
    split_at(tasks.first);
    split_at(tasks.end());
    attempts_.erase(attempts_.lower_bound(tasks.first), attempts_.lower_bound(tasks.end()));
    if (!ended.results.empty()) attempts_[tasks.first] = {tasks, ended.results, tasks.end()};
}

std::string_view PastResults::of(TaskNumber task, detail::ItemFormat format) {
    const auto after = attempts_.upper_bound(task);
    if (after == attempts_.begin()) return {};
    OfAttempt& stored = std::prev(after)->second;
    if (task >= stored.end) return {};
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
    if (task + 1 == stored.end) stored.offsets = std::vector<std::size_t>();
    return result;
}

}  // namespace gruppetto
