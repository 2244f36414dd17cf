// Counts the workers that were lost under each task, so that one which takes down its worker or its
// node cannot go on to take down all of them.
#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/work.hpp"

namespace gruppetto {

class Losses {
public:
    // The worker has fallen silent while it held these tasks.
    void note(TaskRange tasks, WorkerId worker) {
        if (tasks.count > 1) {
            batches_.emplace(worker, tasks);
            return;
        }
        ++counts_[tasks.first];
        tasks_on_[worker].push_back(tasks.first);
    }

    // The worker answers again, so no task has taken it down.
    void forgive(WorkerId worker) {
        batches_.erase(worker);
        const auto tasks = tasks_on_.extract(worker);
        if (tasks.empty()) return;
        for (const TaskNumber task : tasks.mapped()) {
            if (--counts_[task] == 0) counts_.erase(task);
        }
    }

    // The same for one task, which a worker that counts as missing has answered for after all.
    void forgive(WorkerId worker, TaskNumber task) {
        const auto tasks = tasks_on_.find(worker);
        if (tasks == tasks_on_.end()) return;
        const auto noted = std::ranges::find(tasks->second, task);
        if (noted == tasks->second.end()) return;
        tasks->second.erase(noted);
        if (--counts_[task] == 0) counts_.erase(task);
    }

    // The worker is back with a new agent, which does not clear the tasks of the old one's death.
    void settle(WorkerId worker) { tasks_on_.erase(worker); }

    std::uint32_t of(const Work& work) const {
        std::uint32_t losses = work.losses;
        if (const auto found = counts_.find(work.tasks.first); found != counts_.end())
            losses += found->second;
        if (!work.lost_in_batch) return losses;
        for (const auto& [worker, batch] : batches_)
            losses += batch.contains(work.tasks.first) ? 1U : 0U;
        return losses;
    }
    // One more loss fails it.
    bool has_last_chance(const Work& work) const { return of(work) + 1 >= losses_to_fail; }
    bool are_too_many_for(const Work& work) const { return of(work) >= losses_to_fail; }

private:
    std::unordered_map<TaskNumber, std::uint32_t> counts_;
    std::map<WorkerId, std::vector<TaskNumber>> tasks_on_;
    std::multimap<WorkerId, TaskRange> batches_;
};

}  // namespace gruppetto
