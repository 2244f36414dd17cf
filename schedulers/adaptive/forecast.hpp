// The forecast of the whole job: one for each step, as tasks of different steps say nothing about
// each other, and from those the time at which it could end.
#pragma once

#include <map>

#include "adaptive/step_forecast.hpp"

namespace gruppetto::adaptive {

// A task is acted on only if it would put off the job's end by more than this factor.
constexpr double tolerated_delay = 1.02;

// Its times count from the moment at which it was made.
struct JobOutlook {
    double capacity = 0;    // the sum of the workers' speeds; for tasks with shapes, of the CPUs'
    double good_speed = 1;  // that a copy can hope for
    Seconds queued_work = 0;
    Seconds queue_empty_in = 0;
    Seconds end_in = 0;  // if no straggler delays it
    // Every running task is overdue. The queue then does not empty as forecast.
    bool stands_still = false;
};

class Forecast {
public:
    Forecast() = default;
    Forecast(const Forecast&) = delete;
    Forecast& operator=(const Forecast&) = delete;

    // Due for all work before any call below concerns it.
    void submitted(const std::vector<Work>& job);
    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) {
        steps_.at(attempt.work.step).ended(state, attempt, fact);
        punctuality_.ended(state, attempt, fact);
    }
    // Takes time in proportion to the workers and the steps under way, and is due before the calls
    // below.
    void update(const FarmState& state);
    // `tasks` has the best attempt of each running task.
    void foresee_end(const FarmState& state, const std::vector<TaskForecast>& tasks);

    const StepForecast& of(StepId step) const { return steps_.at(step); }
    const StepForecast& of(const Attempt& attempt) const { return of(attempt.work.step); }
    const JobOutlook& job() const { return job_; }
    // From the end of one of its tasks to the end of all that comes after it, on good workers.
    Seconds path_after(const Work& work) const { return work.path_after * punctuality_.scale(); }

private:
    Punctuality punctuality_;
    std::map<StepId, StepForecast> steps_;
    JobOutlook job_;
};

}  // namespace gruppetto::adaptive
