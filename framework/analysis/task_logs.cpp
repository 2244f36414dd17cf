#include "analysis/task_logs.hpp"

#include <algorithm>
#include <utility>

namespace gruppetto {

bool TaskLogs::is_wanted(const OutputExtent& extent) const {
    return extent.task == task_ && extent.is_error_stream == (stream_ == Stream::err);
}

void TaskLogs::take(const Entry& entry) {
    if (const auto* ended = std::get_if<AttemptEnded>(&entry)) take_end(*ended);
    if (const auto* stored = std::get_if<OutputStored>(&entry)) take_early(*stored);
    if (std::holds_alternative<SessionStarted>(entry)) {
        for (auto& [number, log] : logs_) log.is_open = false;
    }
    const auto* again = std::get_if<TasksRequeued>(&entry);
    if (again != nullptr && std::ranges::any_of(again->ranges, [this](TaskRange tasks) {
            return tasks.contains(task_);
        }))
        settled_by_ = 0;
}

void TaskLogs::take_early(const OutputStored& stored) {
    if (stored.output.empty() || stored.output[0].task != task_) return;
    Log& log = logs_[stored.number];
    log.is_open = true;
    // An attempt that was given back before it began has passed its number on.
    for (const OutputExtent& extent : stored.output) {
        if (is_wanted(extent) && (log.extents.empty() || extent.offset > log.extents.back().offset))
            log.extents.push_back(extent);
    }
}

void TaskLogs::take_end(const AttemptEnded& ended) {
    const AttemptFact& attempt = ended.attempt;
    if (!attempt.tasks.contains(task_)) return;
    Log& log = logs_[attempt.number];
    const std::vector<OutputExtent> early = std::exchange(log.extents, {});
    std::ranges::copy_if(ended.output, std::back_inserter(log.extents),
                         [this](const OutputExtent& extent) { return is_wanted(extent); });
    log.bytes_not_kept = 0;
    for (const OutputExtent& extent : early) {
        if (!attempt.is_final() && (log.extents.empty() || extent.offset < log.extents[0].offset))
            log.bytes_not_kept += extent.size;
    }
    log.outcome = attempt.outcome;
    log.is_open = false;
    if (attempt.is_final()) settled_by_ = attempt.number;
}

std::uint32_t TaskLogs::most_telling() const {
    if (settled_by_ != 0) return settled_by_;
    const auto open =
        std::ranges::find_if(logs_, [](const auto& log) { return log.second.is_open; });
    if (open != logs_.end()) return open->first;
    return logs_.empty() ? 0 : logs_.rbegin()->first;
}

}  // namespace gruppetto
