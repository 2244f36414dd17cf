// How much work a worker gets through, under its loads. Outages are not counted.
#pragma once

#include "sim/scenario.hpp"

namespace gruppetto::sim {

Seconds work_between(const WorkerModel& worker, Seconds from, Seconds until);
// Of a stretch of time in which a task runs.
struct TimeSpent {
    Seconds denied = 0;     // a CPU
    Seconds computing = 0;  // if it is a task that wants a whole CPU
};
TimeSpent time_spent(const WorkerModel& worker, Seconds from, Seconds until);
// What the probe sees.
double processor_speed(const WorkerModel& worker, Seconds time);
// The time at which work that starts at `from` is done.
Seconds time_of_work(const WorkerModel& worker, Seconds from, Seconds work);
// The share of the worker's host that other people's work takes.
double strangers_share(const WorkerModel& worker, Seconds time);
// The time from which no result of this worker reaches the master any more.
Seconds gone_at(const WorkerModel& worker);

}  // namespace gruppetto::sim
