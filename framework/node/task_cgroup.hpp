// A cgroup of version 2 that limits the memory of one worker's task.
//
// It is made only inside a cgroup that has been delegated, as by `systemd-run --user --scope -p
// Delegate=yes`. A cgroup that limits its children may hold no process itself, so those that are in
// it are first moved to a child.
#pragma once

#include <filesystem>
#include <memory>

namespace gruppetto {

class TaskCgroup {
public:
    // Null where no cgroup with the memory controller is delegated.
    static std::unique_ptr<TaskCgroup> make(std::uint64_t limit);

    explicit TaskCgroup(const std::filesystem::path& delegated);
    TaskCgroup(const TaskCgroup&) = delete;
    TaskCgroup& operator=(const TaskCgroup&) = delete;
    ~TaskCgroup();

    // This process is in the group between these two calls, and its children stay there.
    bool enter() const;
    void leave() const;
    // Whether the kernel has killed the task for passing this limit.
    bool has_run_out() const;

private:
    std::filesystem::path home_;
    std::filesystem::path path_;
};

}  // namespace gruppetto
