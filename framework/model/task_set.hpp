#pragma once

#include <algorithm>
#include <vector>

#include "model/ids.hpp"

namespace gruppetto {

// Extends the last range if the task follows it.
inline void append_task(std::vector<TaskRange>& ranges, TaskNumber task) {
    if (ranges.empty() || ranges.back().end() != task) ranges.push_back({task, 0});
    ++ranges.back().count;
}

void each_task(const std::vector<TaskRange>& ranges, const auto& visit) {
    for (const TaskRange range : ranges) {
        for (TaskNumber task = range.first; task < range.end(); ++task) visit(task);
    }
}

inline std::uint64_t count_tasks(const std::vector<TaskRange>& ranges) {
    std::uint64_t count = 0;
    for (const TaskRange range : ranges) count += range.count;
    return count;
}

// Task numbers, kept as rising ranges that do not touch.
class TaskSet {
public:
    TaskSet() = default;
    explicit TaskSet(std::vector<TaskNumber> tasks) {
        std::ranges::sort(tasks);
        for (const TaskNumber task : tasks) add(task);
    }

    explicit TaskSet(std::vector<TaskRange> ranges) {
        std::ranges::sort(ranges, {}, &TaskRange::first);
        each_task(ranges, [this](TaskNumber task) { add(task); });
    }

    // No task that it has may be higher.
    void add(TaskNumber task) {
        if (ranges_.empty() || task >= ranges_.back().end()) append_task(ranges_, task);
    }
    bool empty() const { return ranges_.empty(); }
    const std::vector<TaskRange>& ranges() const { return ranges_; }
    bool contains(TaskNumber task) const { return overlaps({task, 1}); }
    bool overlaps(TaskRange tasks) const {
        const auto range = first_ending_after(tasks.first);
        return range != ranges_.end() && range->first < tasks.end();
    }
    // The parts of `tasks` that it does not have.
    std::vector<TaskRange> rest_of(TaskRange tasks) const {
        std::vector<TaskRange> rest;
        TaskNumber next = tasks.first;
        for (auto range = first_ending_after(next);
             range != ranges_.end() && range->first < tasks.end(); ++range) {
            if (range->first > next) rest.push_back({next, range->first - next});
            next = range->end();
        }
        if (next < tasks.end()) rest.push_back({next, tasks.end() - next});
        return rest;
    }

private:
    std::vector<TaskRange>::const_iterator first_ending_after(TaskNumber task) const {
        return std::ranges::upper_bound(ranges_, task, {}, &TaskRange::end);
    }

    std::vector<TaskRange> ranges_;
};

}  // namespace gruppetto
