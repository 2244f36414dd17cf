#include "record/task_steps.hpp"

#include <algorithm>

#include "tasks/task_table.hpp"

namespace gruppetto {

TaskSteps::TaskSteps(const History& history, const Declarations& declared) {
    const bool kernels = history.has_kernels();
    StepNames steps;
    history.replay_only<TasksAdded>([&](const TasksAdded& group) {
        const auto step = static_cast<std::uint32_t>(
            steps.id_of(kernels ? std::string(group.name)
                                : step_name_of(declared.attributes_of(group.first), group.name)));
        if (runs_.empty() || runs_.back().second != step) runs_.emplace_back(group.first, step);
    });
    names_ = steps.all();
    if (names_.empty()) names_.emplace_back();
}

std::size_t TaskSteps::index_of(TaskNumber task) const {
    const auto after =
        std::ranges::upper_bound(runs_, task, {}, [](const auto& run) { return run.first; });
    return after == runs_.begin() ? 0 : std::prev(after)->second;
}

std::size_t TaskSteps::longest_name() const {
    return std::ranges::max(names_, {}, &std::string::size).size();
}

}  // namespace gruppetto
