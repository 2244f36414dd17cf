// How much work a worker gets through, under its loads. Outages are not counted.
#pragma once

#include "sim/scenario.hpp"

namespace gruppetto::sim {

Seconds work_between(const WorkerModel& worker, Seconds from, Seconds until);
// When work that starts at `from` is done.
Seconds time_of_work(const WorkerModel& worker, Seconds from, Seconds work);
// The share of its host that strangers take.
double strangers_share(const WorkerModel& worker, Seconds time);
// From when on no result of it reaches the master.
Seconds gone_at(const WorkerModel& worker);

}  // namespace gruppetto::sim
