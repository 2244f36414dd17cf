#include "record/task_statuses.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gruppetto {

std::string_view name_of(TaskStatus status) {
    constexpr std::array names{"absent",  "unfinished", "succeeded", "failed",
                               "dropped", "skipped",    "cancelled"};
    return names.at(static_cast<std::size_t>(status));
}

Seconds time_of(const Entry& entry) {
    return std::visit(Overloaded{[](const AttemptEnded& ended) { return ended.attempt.end; },
                                 [](const auto& other) -> Seconds {
                                     if constexpr (requires { other.time; }) return other.time;
                                     return 0;
                                 }},
                      entry);
}

// Every task or block takes up room in the journal, which bounds the numbers that can be true.
bool is_plausible(const Entry& entry, std::uint64_t journal_size, TaskNumber last_task) {
    const auto fits = [&](TaskRange tasks) {
        constexpr std::uint64_t most_per_byte = largest_block / 32;
        return tasks.first >= 1 && tasks.first <= journal_size * most_per_byte &&
               tasks.count <= journal_size + largest_block;
    };
    constexpr Seconds longest_run = 1e10;
    if (!(time_of(entry) >= 0 && time_of(entry) < longest_run)) return false;
    return std::visit(Overloaded{[&](const TasksAdded& added) {
                                     return fits(added.tasks()) && added.first > last_task &&
                                            (!added.is_block() ||
                                             (added.block <= largest_block &&
                                              added.identities.size() == sizeof(std::uint64_t)));
                                 },
                                 [&](const TaskDeclared& declared) {
                                     return std::ranges::all_of(declared.parents, fits);
                                 },
                                 [&](const AttemptEnded& ended) {
                                     const AttemptFact& attempt = ended.attempt;
                                     return fits(attempt.tasks) && attempt.dispatched >= 0 &&
                                            attempt.start >= 0 && attempt.start <= attempt.end;
                                 },
                                 [&](const auto& other) {
                                     if constexpr (requires { other.ranges; })
                                         return std::ranges::all_of(other.ranges, fits);
                                     return true;
                                 }},
                      entry);
}

bool has_its_output(const AttemptEnded& ended, std::uint64_t output_size) {
    return std::ranges::all_of(ended.output, [&](const OutputExtent& extent) {
        return extent.offset <= output_size && extent.size <= output_size - extent.offset;
    });
}

void TaskStatuses::take(const Entry& entry, std::uint64_t output_size) {
    const auto set_all = [this](const std::vector<TaskRange>& ranges, TaskStatus status) {
        for (const TaskRange tasks : ranges) set(tasks, status);
    };
    std::visit(
        Overloaded{
            [&](const SessionStarted& started) { begin_session(started.requeued); },
            [&](const TasksAdded& added) {
                cells_.grow_to(added.tasks().end() - 1);
                cells_.change(added.first - 1, added.tasks().count, [](std::uint8_t& cell) {
                    cell = static_cast<std::uint8_t>(TaskStatus::unfinished) | in_last_session;
                });
            },
            [&](const TasksRequeued& again) { set_all(again.ranges, TaskStatus::unfinished); },
            [&](const TasksSkipped& skipped) { set_all(skipped.ranges, TaskStatus::skipped); },
            [&](const TasksCancelled& gone) { set_all(gone.ranges, TaskStatus::cancelled); },
            [&](const TaskDropped& dropped) {
                set({dropped.task, 1}, TaskStatus::dropped);
            },
            [&](const AttemptEnded& ended) { take_attempt(ended, output_size); },
            [&](const SessionEnded& ended) {
                if (ended.complete) drop_unlisted();
            },
            [](const auto&) {}},
        entry);
}

void TaskStatuses::set(TaskRange tasks, TaskStatus status) {
    cells_.change(tasks.first - 1, tasks.count, [status](std::uint8_t& cell) {
        if (status_in(cell) != TaskStatus::absent)
            cell = static_cast<std::uint8_t>(status) | in_last_session;
    });
}

void TaskStatuses::take_attempt(const AttemptEnded& ended, std::uint64_t output_size) {
    const AttemptFact& attempt = ended.attempt;
    // Numbers that were in use stay taken, even where the tasks' own entry is lost.
    cells_.grow_to(attempt.tasks.end() - 1);
    if (attempt.failed_for_good) return set(attempt.tasks, TaskStatus::failed);
    if (attempt.outcome == Outcome::succeeded && has_its_output(ended, output_size))
        return set(attempt.tasks, TaskStatus::succeeded);
    cells_.change(attempt.tasks.first - 1, attempt.tasks.count,
                  [](std::uint8_t& cell) { cell |= in_last_session; });
}

void TaskStatuses::begin_session(bool is_requeued) {
    cells_.change(0, cells_.size(), [is_requeued](std::uint8_t& cell) {
        if (!is_requeued || status_in(cell) != TaskStatus::failed)
            cell = static_cast<std::uint8_t>(status_in(cell));
    });
}

void TaskStatuses::drop_unlisted() {
    cells_.change(0, cells_.size(), [](std::uint8_t& cell) {
        const bool stays = (cell & in_last_session) != 0 || status_in(cell) == TaskStatus::absent ||
                           status_in(cell) == TaskStatus::succeeded;
        if (!stays) cell = static_cast<std::uint8_t>(TaskStatus::dropped);
    });
}

std::uint64_t TaskStatuses::count(TaskStatus status) const {
    std::uint64_t tasks = 0;
    cells_.each_run(0, cells_.size(), [&](std::uint8_t cell, std::uint64_t count) {
        if (status_in(cell) == status) tasks += count;
    });
    return tasks;
}

void TaskStatuses::each_run(TaskRange tasks,
                            const std::function<void(TaskStatus, TaskRange)>& visit) const {
    TaskRange run{tasks.first, 0};
    cells_.each_run(tasks.first - 1, tasks.count, [&](std::uint8_t cell, std::uint64_t count) {
        if (const TaskStatus status = (*this)[run.first]; status_in(cell) != status)
            visit(status, std::exchange(run, {run.end(), 0}));
        run.count += count;
    });
    if (run.count > 0) visit((*this)[run.first], run);
}

// Each run of equal cells, and its length.
Bytes TaskStatuses::bytes() const {
    Bytes runs;
    cells_.each_run(0, cells_.size(),
                    [&](std::uint8_t cell, std::uint64_t count) { Encoder{runs}(cell, count); });
    return runs;
}

TaskStatuses::TaskStatuses(std::string_view bytes) {
    for (Decoder runs(bytes); runs.left() > 0;) {
        std::uint8_t stored = 0;
        std::uint64_t count = 0;
        runs(stored, count);
        cells_.grow_to(cells_.size() + count);
        cells_.change(cells_.size() - count, count,
                      [stored](std::uint8_t& cell) { cell = stored; });
    }
}

}  // namespace gruppetto
