// What each attempt of one task has printed, by the journal's entries.
#pragma once

#include <map>
#include <optional>

#include "record/entries.hpp"

namespace gruppetto {

class TaskLogs {
public:
    struct Log {
        std::vector<OutputExtent> extents;
        std::uint64_t bytes_not_kept = 0;  // before those
        std::optional<Outcome> outcome;    // none unless its end is on record
        bool is_open = true;               // it may still be running
    };

    // Of one of the task's two streams.
    TaskLogs(TaskNumber task, Stream stream) : task_(task), stream_(stream) {}

    void take(const Entry& entry);

    // By the attempt's number. One that runs is here only once it has printed something.
    const std::map<std::uint32_t, Log>& all() const { return logs_; }
    // The attempt that tells most about the task: the oldest that runs, or the one that has settled
    // it, or the last. 0 if there is none.
    std::uint32_t most_telling() const;

private:
    bool is_wanted(const OutputExtent& extent) const;
    void take_end(const AttemptEnded& ended);
    void take_early(const OutputStored& stored);

    TaskNumber task_;
    Stream stream_;
    std::map<std::uint32_t, Log> logs_;
    std::uint32_t settled_by_ = 0;
};

}  // namespace gruppetto
