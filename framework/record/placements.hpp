// Whose files are not where the journal's result puts them. A task's end is journalled first, and
// its folder is moved and published afterwards, so a reader may come in between.
#pragma once

#include <set>

#include "record/entries.hpp"

namespace gruppetto {

class Placements {
public:
    void take(const Entry& entry) {
        if (const auto* due = std::get_if<FolderDue>(&entry)) due_.insert(due->task);
        if (const auto* placed = std::get_if<FolderPlaced>(&entry)) {
            due_.erase(placed->task);
            unpublished_.erase(placed->task);
            if (!placed->is_published) unpublished_.insert(placed->task);
        }
    }

    bool is_due(TaskNumber task) const { return due_.contains(task); }
    bool is_unpublished(TaskNumber task) const { return unpublished_.contains(task); }
    // Those of both kinds.
    std::set<TaskNumber> unplaced() const {
        std::set<TaskNumber> tasks = due_;
        tasks.insert(unpublished_.begin(), unpublished_.end());
        return tasks;
    }

    void fields(auto& visit) {
        for (std::set<TaskNumber>* tasks : {&due_, &unpublished_}) {
            std::vector list(tasks->begin(), tasks->end());
            visit(list);
            *tasks = {list.begin(), list.end()};
        }
    }

private:
    std::set<TaskNumber> due_;
    std::set<TaskNumber> unpublished_;
};

}  // namespace gruppetto
