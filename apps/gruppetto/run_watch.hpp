// For a command that follows a run by reading its files again and again.
#pragma once

#include "base/clock.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

class RunWatch {
public:
    explicit RunWatch(RunFolder folder) : folder_(std::move(folder)) {}

    // Waits until it is time to read again, for at most `longest`. False once the run has no
    // master, and no job that is queued or running.
    bool pause(Seconds longest = 2);
    // A script may have started the run in the background a moment ago.
    void await_start() const;
    // Until the journal has the tasks that were submitted. False if the job has ended before.
    bool await_tasks_of_job();
    // A master may yet blame a fresh failure on its worker, and run the task again.
    void outlast_doubt() const;

private:
    bool may_go_on() const;

    RunFolder folder_;
    Seconds start_ = steady_now();
    Seconds judge_at_ = start_;
};

}  // namespace gruppetto
