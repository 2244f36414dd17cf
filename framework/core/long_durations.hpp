// Tests whether the tasks of one worker, or of one host, took longer than luck explains.
//
// Durations are far from normal, and neighbours in a list of tasks resemble each other. So each
// task is measured against its neighbours, after its declared size is allowed for; the test is on
// ranks; and neighbours that went to the same place count as one draw.
#pragma once

#include <map>
#include <vector>

#include "model/facts.hpp"

namespace gruppetto {

struct TimedTask {
    TaskNumber task = 0;
    WorkerId worker{};
    HostId host{};
    float log_seconds = 0;
    float log_size = 0;       // 0 if it declares none
    std::uint32_t order = 0;  // of its end among these; the test fills it in
};

struct TestResult {
    double speed = 1;   // against the others: the ratio of geometric means
    double chance = 1;  // of a result as bad, for any one place with nothing wrong
    std::uint64_t tasks = 0;
    double recent_speed =
        unknown;  // over as few of its latest tasks as can tell; unknown with fewer
};

struct DurationTest {
    // `tasks` are in the order of their ends. `far` is the factor from which a place counts as
    // other hardware, and is no yardstick.
    DurationTest(std::vector<TimedTask> tasks, double far, bool with_workers);

    std::map<WorkerId, TestResult> workers;
    std::map<HostId, TestResult> hosts;
};

}  // namespace gruppetto
