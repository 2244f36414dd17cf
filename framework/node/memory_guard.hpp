// Holds a command or a runner to its `mem`: through a cgroup where there can be one, and else by
// watching.
#pragma once

#include <functional>

#include "node/keeper.hpp"
#include "node/task_cgroup.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {

class MemoryGuard {
public:
    explicit MemoryGuard(std::uint64_t limit) : limit_(limit), cgroup_(TaskCgroup::make(limit)) {}

    // Returns what `spawn` does.
    pid_t start(const std::function<pid_t()>& spawn);
    Seconds next_look() const { return next_look_; }
    // True if the task has to be killed.
    bool look(Seconds now, ProcessTree& task);

    // Once the task's processes are gone.
    void report_in(keeper::Exit& exit) const;

private:
    std::uint64_t limit_;
    std::unique_ptr<TaskCgroup> cgroup_;
    Seconds next_look_ = never;
    std::uint64_t peak_ = 0;
    bool is_over_ = false;
};

}  // namespace gruppetto
