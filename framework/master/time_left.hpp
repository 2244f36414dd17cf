// How long the open jobs still need, from the work that is left and the pace so far.
#pragma once

#include "core/farm_state.hpp"

namespace gruppetto {

// `finished` is the time that the tasks which succeeded in the last `elapsed` seconds took.
// Unknown where nothing tells: while a step has no task that has finished or reports progress, and
// while a silent task that has outlasted all its peers may be what the job waits for.
Seconds time_left(const FarmState& state, Seconds finished, Seconds elapsed);

}  // namespace gruppetto
