// The workers' speeds at a step whose tasks report nothing.
//
// What is measured comes first: the probe, and how much of the time a task is denied its CPU. What
// that leaves unexplained in the latest tasks of a worker and of its host adds to it, as a guess.
#pragma once

#include <vector>

#include "adaptive/task_lengths.hpp"
#include "core/farm_state.hpp"

namespace gruppetto::adaptive {

class SilentSpeeds {
public:
    explicit SilentSpeeds(StepId step) : step_(step) {}

    void update(const FarmState& state, const TaskLengths& lengths);
    // For a task that took `work` for each unit of its size, at the measured speed.
    void note(const Worker& worker, double work);

    // 1 for a worker that has joined since the update, here and below.
    double measured(WorkerId worker) const { return of(worker).measured; }
    double guessed_factor(WorkerId worker) const { return of(worker).guessed_factor; }
    // Its measured speed on average over this attempt, as a worker may sicken in mid-task.
    double measured_during(const Attempt& attempt, Seconds now) const;
    bool tasks_compute() const;

private:
    // The mean logarithm of the latest tasks' work.
    struct Record {
        double mean = 0;
        double weight = 0;

        void add(double log_work, double memory);
    };
    struct OfWorker {
        double measured = 1;
        double guessed_factor = 1;
        Record record{};
        double latest_work = 0;  // a unit of size, of the task that it finished last
        // Over the attempt that it ran at the latest update.
        AttemptId attempt{};
        double mean_measured = 1;
    };

    const OfWorker& of(WorkerId worker) const;
    void measure(const FarmState& state, const Worker& worker, double usual_unhindered);
    // The two numbers are of the logarithms of the finished tasks' work.
    void guess(const Worker& worker, double log_usual, double variance);
    void guess_from_latest_tasks(const FarmState& state, const TaskLengths& lengths);

    StepId step_;
    std::vector<OfWorker> workers_;  // by number
    std::vector<Record> hosts_;
    std::vector<double> host_memories_;
    double usual_cpu_share_ = unknown;
    Seconds updated_at_ = 0;
};

}  // namespace gruppetto::adaptive
