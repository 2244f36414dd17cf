// When tasks must have ended: by --walltime or the Slurm job's limit, less the time that it takes
// to stop them and to write the record. The job's end moves when it is suspended or its limit is
// changed, so Slurm is asked again from time to time, on another thread.
#pragma once

#include <future>

#include "master/jobs/plan.hpp"

namespace gruppetto {

class Deadline {
public:
    // Times are on the run's clock.
    Deadline(const Plan& plan, Seconds now);

    Seconds time() const { return time_; }
    // Due at each step. True if the deadline has moved.
    bool follow(Seconds now);
    // Likewise. It is the time that tasks with restart files get to write them.
    bool allow_for(Seconds grace);
    // Whether it is certain enough to stop the run for. If not, it will be within seconds.
    bool confirm(Seconds now);

private:
    void ask(Seconds now);
    void set(Seconds job_end);

    std::optional<Allocation> allocation_;
    Environment environment_;
    Seconds grace_;
    Seconds start_;
    Seconds walltime_end_;
    Seconds job_end_ = never;
    Seconds time_ = never;
    bool has_had_limit_ = false;
    Seconds last_step_;
    Seconds asked_at_;
    std::future<std::optional<Seconds>> answer_;
};

}  // namespace gruppetto
