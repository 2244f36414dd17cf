// Pools the finished tasks of each step by worker and by host, and judges the differences. That
// finds what no probe sees, such as a slow mount.
#pragma once

#include <deque>
#include <map>

#include "core/farm_state.hpp"
#include "core/long_durations.hpp"
#include "core/verdict.hpp"

namespace gruppetto {

class FinishedTasks {
public:
    explicit FinishedTasks(FarmState& state) : state_(state) {}

    // For tasks that succeeded, or whose attempt was overtaken and would have taken longer still.
    void note(const Attempt& attempt, const Ended& ended);
    // Sets Worker::task_speed, and returns the verdicts that have turned. Unless `thorough`, it
    // passes over the steps that have little new.
    std::vector<Verdict> review(bool thorough);

private:
    struct Step {
        std::deque<TimedTask> tasks;  // the latest
        std::size_t news = 0;
    };
    // A worker's tasks that are too short to count one by one.
    struct Pool {
        StepId step{};
        double size = unknown;
        Seconds seconds = 0;
        std::uint64_t tasks = 0;
        Seconds last_noted = 0;
    };

    void judge(StepId step, const DurationTest& test, std::vector<Verdict>& turned);
    void turn(WorkerId id, StepId step, const TestResult& result, std::size_t places,
              std::vector<Verdict>& turned);
    void acquit(WorkerId id, std::vector<Verdict>& turned);
    void forget_acquitted(const std::vector<Verdict>& turned);
    void expire(std::vector<Verdict>& turned);

    FarmState& state_;
    std::map<StepId, Step> steps_;
    std::vector<Pool> pools_;          // by worker number
    std::map<WorkerId, StepId> slow_;  // and the step that showed it
};

}  // namespace gruppetto
