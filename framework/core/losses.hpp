// Counts the workers that were lost under each task, so that one which takes down its worker or its
// node cannot go on to take down all of them.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "core/farm_state.hpp"

namespace gruppetto {

class Losses {
public:
    // The worker has fallen silent while it held the task. A batch's losses count in its Work.
    void note(TaskNumber task, WorkerId worker) {
        ++counts_[task];
        tasks_on_[worker].push_back(task);
    }

    // The worker answers again, so no task has taken it down.
    void forgive(WorkerId worker) {
        const auto tasks = tasks_on_.extract(worker);
        if (tasks.empty()) return;
        for (const TaskNumber task : tasks.mapped()) {
            if (--counts_[task] == 0) counts_.erase(task);
        }
    }

    std::uint32_t of(const Work& work) const {
        if (counts_.empty()) return work.losses;
        const auto found = counts_.find(work.tasks.first);
        return work.losses + (found == counts_.end() ? 0 : found->second);
    }
    // One more loss fails it.
    bool has_last_chance(const Work& work) const { return of(work) + 1 >= losses_to_fail; }
    bool are_too_many_for(const Work& work) const { return of(work) >= losses_to_fail; }

private:
    std::unordered_map<TaskNumber, std::uint32_t> counts_;
    std::map<WorkerId, std::vector<TaskNumber>> tasks_on_;
};

}  // namespace gruppetto
