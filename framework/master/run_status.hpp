// Shows how the run stands: in the progress bar, and in the file that `gruppetto status` reads. It
// also journals the times at which the master was late.
#pragma once

#include "master/run.hpp"

namespace gruppetto {

class RunStatus {
public:
    explicit RunStatus(Run& run) : run_(run) {}

    // Due at each step.
    void update();

private:
    Run& run_;
    Seconds next_status_ = 0;
    Seconds next_snapshot_ = 0;
    Seconds last_step_ = never;
    // When there last was no open job, and the time that finished tasks had taken by then.
    Seconds jobs_since_ = 0;
    Seconds finished_before_ = 0;
};

}  // namespace gruppetto
