// What `adaptive` believes of one step: how fast each worker is at it, and how long each of its
// tasks still needs.
#pragma once

#include "adaptive/progress_rates.hpp"
#include "adaptive/punctuality.hpp"
#include "adaptive/silent_speeds.hpp"

namespace gruppetto::adaptive {

// A worker under this share of a good one's speed counts as slow.
constexpr double slow_speed = 0.75;

struct TaskForecast {
    const Attempt* attempt = nullptr;
    Seconds age = 0;
    double share = 0;              // of its progress
    Seconds left = 0;              // where it runs
    Seconds left_at_worst = 0;     // which few tasks like it would exceed
    Seconds work = 0;              // of the whole task
    Seconds work_left = 0;         // for an attempt that goes on from here
    bool measured = false;         // by its own progress; else `left` is a guess from its peers
    bool speed_is_steady = false;  // measured for long enough to judge a race
    Seconds work_done = 0;         // unmeasured: its age times its worker's speed
    double lateness = 0;           // unmeasured: that work, over what most of its peers needed
};

class StepForecast {
public:
    StepForecast(StepId step, const Punctuality& punctuality)
        : step_(step), punctuality_(punctuality), rates_(step), silent_(step) {}

    void submitted(const std::vector<Work>& job) { lengths_.submitted(job, step_); }
    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact);
    // Takes time in proportion to the workers, and is due before the calls below.
    void update(const FarmState& state);

    const ProgressRates& rates() const { return rates_; }
    const TaskLengths& lengths() const { return lengths_; }
    bool tasks_compute() const { return silent_.tasks_compute(); }

    // The best estimate, and the one that leaves out what is merely guessed from a few tasks.
    double speed(WorkerId worker) const;
    double sure_speed(WorkerId worker) const;
    // Unknown while there is no baseline.
    Seconds usual_work(const Work& work) const;
    // The same, but never unknown: until a task has finished, the running ones are half done.
    Seconds likely_work(const Work& work) const;
    // The factor over the likely work that a task exceeds with no more than this chance.
    double margin_for(double chance, const Work& work) const;
    TaskForecast outlook(const FarmState& state, const Attempt& attempt) const;

private:
    void look_at_running(const FarmState& state);
    Seconds work_done(const Attempt& attempt, Seconds age, Seconds now) const;
    TaskForecast guess(const FarmState& state, TaskForecast outlook) const;

    TaskForecast guess_by_declared_time(TaskForecast outlook) const;

    StepId step_;
    const Punctuality& punctuality_;
    TaskLengths lengths_;
    ProgressRates rates_;
    SilentSpeeds silent_;
    // The work a unit of size of the running tasks: the usual one by their progress, and the most
    // that one has done or, by its progress, will have done.
    double usual_by_progress_ = unknown;
    double most_done_ = 0;
    std::size_t projected_ = 0;  // how many running tasks tell their length by their progress
};

}  // namespace gruppetto::adaptive
