// The sizes that the user, or --history, has given a run's tasks.
#pragma once

#include "record/history.hpp"

namespace gruppetto {

class DeclaredSizes {
public:
    explicit DeclaredSizes(const History& history) {
        history.replay_only<TaskSizes>([&](const TaskSizes& declared) {
            sizes_.grow_to(history.last_task() + 1);
            TaskNumber task = declared.first;
            for (const double size : declared.sizes) {
                if (size > 0 && size < never)
                    sizes_.change(task, 1, [size](double& cell) { cell = size; });
                ++task;
            }
        });
    }

    bool empty() const { return sizes_.size() == 0; }
    // Unknown where none was declared.
    double operator[](TaskNumber task) const {
        return task < sizes_.size() && sizes_[task] > 0 ? sizes_[task] : unknown;
    }
    // Calls `visit(task, size)` for those that have one.
    void each(const auto& visit) const {
        TaskNumber first = 0;
        sizes_.each_run(0, sizes_.size(), [&](double size, std::uint64_t count) {
            for (TaskNumber task = first; size > 0 && task < first + count; ++task)
                visit(task, size);
            first += count;
        });
    }

private:
    TaskCells<double> sizes_;  // by task number; 0 for none
};

}  // namespace gruppetto
