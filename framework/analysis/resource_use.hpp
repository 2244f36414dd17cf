// What each task and each step has used, and what it should have asked for.
#pragma once

#include <functional>

#include "analysis/run_view.hpp"

namespace gruppetto {

// By the attempt that settled the task, or else its latest.
struct TaskUse {
    TaskNumber task = 0;
    std::string_view name;
    std::string_view step;
    TaskStatus status{};
    const AttemptView* attempt = nullptr;  // null if it has had none
    std::string_view host{};
    std::uint64_t peak_bytes = 0;  // of any of its attempts since it was last redone
};

struct StepUse {
    std::string_view name;
    std::uint64_t tasks = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    std::uint64_t out_of_memory = 0;  // attempts
    Seconds median_seconds = unknown;
    double cpu_efficiency = unknown;
    std::uint64_t peak_bytes = 0;
    // Empty where nothing tells.
    std::string cpus_to_ask_for{};
    std::string memory_to_ask_for{};
};

// In order, without the tasks that have been dropped.
void each_task_use(const RunView& run, const std::function<void(const TaskUse&)>& visit);
std::vector<StepUse> step_uses(const RunView& run);

// The rows of a table for people, with "-" for what is not known. The text is not yet made safe.
using Cells = std::vector<std::string>;
Cells heads_of_tasks();
Cells cells_of(const TaskUse& use);
Cells heads_of_steps();
Cells cells_of(const StepUse& use);

}  // namespace gruppetto
