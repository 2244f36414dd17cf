// Finds the hosts that seem to have become slow just now, by the latest task of each worker.
//
// A mean over several tasks follows such a change late, and a verdict later still. Running tasks
// count here too, so a host stands out before any of its slow tasks has ended.
#pragma once

#include <map>
#include <vector>

#include "model/facts.hpp"

namespace gruppetto::adaptive {

// The longer of a worker's running task and the one that it finished before.
struct LatestTask {
    HostId host{};
    double length = 0;  // so far, over the usual one
    bool runs = false;
};

// Takes a task for each worker that has had one. The speeds are guesses.
std::map<HostId, double> speeds_of_late_hosts(std::vector<LatestTask> tasks);

}  // namespace gruppetto::adaptive
