// --keep-order: holds a task's output back until the tasks before it in its job have ended.
#pragma once

#include <map>
#include <utility>

#include "record/entries.hpp"

namespace gruppetto {

// Tasks that have to run, and that follow each other both in number and among their job's inputs.
struct QueuedRange {
    TaskRange tasks;
    std::uint64_t position = 0;  // of the first
};

class OutputOrder {
public:
    using Extents = std::vector<OutputExtent>;

    // `count` tasks from `position` on have ended. Returns what may be shown now.
    Extents release(const std::vector<QueuedRange>& queued, std::uint64_t position,
                    std::uint64_t count, Extents output) {
        const auto next = [&] {
            return range_ < queued.size() ? queued[range_].position + offset_ : UINT64_MAX;
        };
        if (position < next()) return output;  // its failure was taken back
        held_[position] = {count, std::move(output)};
        Extents due;
        for (auto first = held_.begin(); first != held_.end() && first->first == next();
             first = held_.erase(first)) {
            due.insert(due.end(), first->second.output.begin(), first->second.output.end());
            if ((offset_ += first->second.count) < queued[range_].tasks.count) continue;
            ++range_;
            offset_ = 0;
        }
        return due;
    }

    // When the run stops early, or tasks have been skipped.
    Extents release_all() {
        Extents due;
        for (const auto& [position, held] : std::exchange(held_, {}))
            due.insert(due.end(), held.output.begin(), held.output.end());
        return due;
    }

private:
    struct Held {
        std::uint64_t count = 0;
        Extents output;
    };

    std::map<std::uint64_t, Held> held_;  // by position
    std::size_t range_ = 0;               // of the first task that has not ended
    std::uint64_t offset_ = 0;
};

}  // namespace gruppetto
