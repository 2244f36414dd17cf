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
        if (position < next(queued)) return output;  // its failure was taken back
        held_[position] = {count, std::move(output)};
        return take_due(queued);
    }

    // The job has been made anew, and those tasks are no longer among its `queued` ones.
    Extents take_over(const std::vector<QueuedRange>& queued, OutputOrder earlier) {
        for (auto& [position, held] : earlier.held_) settled_[position] = std::move(held.output);
        settled_.merge(earlier.settled_);
        return take_due(queued);
    }

    // When the run stops early.
    Extents release_all() {
        Extents due;
        for (const auto& [position, held] : std::exchange(held_, {})) {
            take_settled(position, due);
            due.insert(due.end(), held.output.begin(), held.output.end());
        }
        take_settled(UINT64_MAX, due);
        return due;
    }

private:
    struct Held {
        std::uint64_t count = 0;
        Extents output;
    };

    std::uint64_t next(const std::vector<QueuedRange>& queued) const {
        return range_ < queued.size() ? queued[range_].position + offset_ : UINT64_MAX;
    }

    void take_settled(std::uint64_t before, Extents& due) {
        for (auto first = settled_.begin(); first != settled_.end() && first->first < before;
             first = settled_.erase(first))
            due.insert(due.end(), first->second.begin(), first->second.end());
    }

    Extents take_due(const std::vector<QueuedRange>& queued) {
        Extents due;
        take_settled(next(queued), due);
        for (auto first = held_.begin(); first != held_.end() && first->first == next(queued);
             first = held_.erase(first)) {
            due.insert(due.end(), first->second.output.begin(), first->second.output.end());
            if ((offset_ += first->second.count) >= queued[range_].tasks.count) {
                ++range_;
                offset_ = 0;
            }
            take_settled(next(queued), due);
        }
        return due;
    }

    std::map<std::uint64_t, Held> held_;        // by position
    std::map<std::uint64_t, Extents> settled_;  // likewise, from before the job was made anew
    std::size_t range_ = 0;                     // of the first task that has not ended
    std::uint64_t offset_ = 0;
};

}  // namespace gruppetto
