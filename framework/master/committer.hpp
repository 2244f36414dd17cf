// What follows from a result once it is journalled: its folder goes to its place in the run, and is
// published. Only then may the tasks that come after it start.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "master/jobs/numbered_job.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

class Committer {
public:
    struct Commit {
        TaskNumber task = 0;
        bool is_published = true;  // or need not be
    };

    // `say` is called on any thread.
    Committer(RunFolder run, std::filesystem::path workdir, std::function<void(std::string)> say)
        : run_(std::move(run)), workdir_(std::move(workdir)), say_(std::move(say)) {}

    // Returns the action that publishes the task's folder, if it has a path for that. With
    // `reports`, take_commits() has the task afterwards. It is empty if there is nothing to do.
    std::function<void()> action_for(const TaskTable& table, Position position, TaskNumber task,
                                     Seconds won_at, bool reports);
    std::vector<Commit> take_commits();
    // Each failure to publish is taken once: that of one task, or all.
    bool take_failure(TaskNumber task);
    std::set<TaskNumber> take_failures();
    bool has_failed() const { return has_failed_; }

private:
    bool publish(const Attributes& attributes, TaskNumber task, Seconds won_at);

    RunFolder run_;
    std::filesystem::path workdir_;
    std::function<void(std::string)> say_;
    std::atomic<bool> has_failed_{false};
    std::mutex mutex_;
    std::vector<Commit> commits_;
    std::set<TaskNumber> failures_;
};

}  // namespace gruppetto
