#include "analysis/task_standing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

std::vector<TaskNumber> open_parents_of(const History& history, const Declarations& declared,
                                        TaskNumber task) {
    std::vector<TaskNumber> open;
    for (const TaskRange range : declared.parents_of(task)) {
        for (TaskNumber parent = range.first; parent < range.end(); ++parent) {
            if (history.status(parent) != TaskStatus::succeeded) open.push_back(parent);
        }
    }
    return open;
}

std::string name_a_few(const Declarations& declared, const std::vector<TaskNumber>& tasks) {
    constexpr std::size_t most_named = 5;
    std::vector<std::string> names;
    for (std::size_t index = 0; index < std::min(tasks.size(), most_named); ++index)
        names.push_back(declared.label_of(tasks[index]));
    return join(names, ", ") + (tasks.size() > most_named
                                    ? fmt::format(" and {} more", tasks.size() - most_named)
                                    : "");
}

// It follows skipped parents up to the task that is the cause. Damage could make that a cycle.
std::string why_skipped(const History& history, const Declarations& declared, TaskNumber task) {
    for (TaskNumber steps = 0; steps < history.last_task(); ++steps) {
        const std::vector<TaskNumber> open = open_parents_of(history, declared, task);
        const auto with = [&](TaskStatus status) {
            return std::ranges::find(open, status,
                                     [&](TaskNumber parent) { return history.status(parent); });
        };
        if (const auto failed = with(TaskStatus::failed); failed != open.end())
            return fmt::format("it comes after {}, which has failed", declared.label_of(*failed));
        if (const auto gone = with(TaskStatus::cancelled); gone != open.end())
            return fmt::format("it comes after {}, which is cancelled", declared.label_of(*gone));
        const auto skipped = with(TaskStatus::skipped);
        if (skipped == open.end()) break;
        task = *skipped;
    }
    return "it comes after a task whose result is not in its place";
}

}  // namespace

TaskStanding standing_of_task(const History& history, const Declarations& declared, TaskNumber task,
                              const Snapshot* live) {
    const TaskStatus status = history.status(task);
    if (status == TaskStatus::skipped)
        return {name_of(status), why_skipped(history, declared, task),
                open_parents_of(history, declared, task)};
    if (live != nullptr && history.placements().is_due(task)) return {"running"};
    if (status != TaskStatus::unfinished) return {name_of(status)};
    if (auto open = open_parents_of(history, declared, task); !open.empty())
        return {"waiting", "it waits for " + name_a_few(declared, open), std::move(open)};
    if (live == nullptr) return {"queued", "the run has no master at work"};
    if (const WorkerSnapshot* const worker = live->worker_on(task))
        return {"running", "", {}, worker};
    const auto wait = std::ranges::find_if(
        live->waits, [&](const Wait& one) { return one.tasks.contains(task); });
    return {"queued", wait != live->waits.end() ? printable(wait->reason, 1000)
                                                : "it is ready, and other tasks go before it"};
}

}  // namespace gruppetto
