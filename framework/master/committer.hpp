// What follows from a result once it is journalled: its folder goes to its place in the run, and is
// published. Only then may the tasks that come after it start.
#pragma once

#include <atomic>
#include <mutex>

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

    // Returns the action that publishes the task's folder, and says whether it could. It is empty
    // if the task has no path for that.
    std::function<bool()> action_for(const TaskTable& table, Position position, TaskNumber task,
                                     Seconds won_at);
    // From any thread, for take_commits().
    void report(Commit commit);
    std::vector<Commit> take_commits();
    bool has_failed() const { return has_failed_; }

private:
    bool publish(const Attributes& attributes, TaskNumber task, Seconds won_at);

    RunFolder run_;
    std::filesystem::path workdir_;
    std::function<void(std::string)> say_;
    std::atomic<bool> has_failed_{false};
    std::mutex mutex_;
    std::vector<Commit> commits_;
};

}  // namespace gruppetto
