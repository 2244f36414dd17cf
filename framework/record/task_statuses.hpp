// What each task of a run has come to, as the journal's entries say it one after another.
#pragma once

#include <functional>

#include "record/entries.hpp"
#include "record/task_cells.hpp"

namespace gruppetto {

// `dropped` tasks left the input, or their program gave them up, before they succeeded; `absent`
// ones were lost to damage. A `skipped` one comes after a task that has failed or is `cancelled`.
enum class TaskStatus : std::uint8_t {
    absent,
    unfinished,
    succeeded,
    failed,
    dropped,
    skipped,
    cancelled
};

std::string_view name_of(TaskStatus status);

// Whether the entry's numbers can be true of a journal of that size, which has had `last_task`.
bool is_plausible(const Entry& entry, std::uint64_t journal_size, TaskNumber last_task);
// When an entry was made, or 0 if it does not say.
Seconds time_of(const Entry& entry);
// Whether all that the attempt printed lies within the stored output.
bool has_its_output(const AttemptEnded& ended, std::uint64_t output_size);

class TaskStatuses {
public:
    TaskStatuses() = default;
    // From what bytes() gave.
    explicit TaskStatuses(std::string_view bytes);

    // For plausible entries. A success whose output lies beyond `output_size` does not count.
    void take(const Entry& entry, std::uint64_t output_size);

    TaskNumber last_task() const { return cells_.size(); }
    TaskStatus operator[](TaskNumber task) const {
        return task >= 1 && task <= last_task() ? status_in(cells_[task - 1]) : TaskStatus::absent;
    }
    std::uint64_t count(TaskStatus status) const;
    // Calls `visit(status, tasks)` for each run of tasks that stand alike.
    void each_run(TaskRange tasks, const std::function<void(TaskStatus, TaskRange)>& visit) const;
    Bytes bytes() const;

private:
    // A cell is a status, and this bit.
    static constexpr std::uint8_t in_last_session = 0x80;

    static TaskStatus status_in(std::uint8_t cell) {
        return static_cast<TaskStatus>(cell & ~in_last_session);
    }
    void set(TaskRange tasks, TaskStatus status);
    void take_attempt(const AttemptEnded& ended, std::uint64_t output_size);
    void begin_session(bool is_requeued);
    void drop_unlisted();

    TaskCells<std::uint8_t> cells_;
};

}  // namespace gruppetto
