// Shows how the run stands: in the progress bar, and in the file that `gruppetto status` reads. It
// also journals the times at which the master was late.
#pragma once

#include "master/roster.hpp"
#include "master/run.hpp"

namespace gruppetto {

class RunStatus {
public:
    RunStatus(Run& run, const Roster& roster) : run_(run), roster_(roster) {}

    // Due at each step.
    void update();

private:
    Run& run_;
    const Roster& roster_;
    Seconds next_status_ = 0;
    Seconds last_snapshot_ = -never;
    Seconds last_step_ = never;
    // When there last was no open job, and the time that finished tasks had taken by then.
    Seconds jobs_since_ = 0;
    Seconds finished_before_ = 0;
};

}  // namespace gruppetto
