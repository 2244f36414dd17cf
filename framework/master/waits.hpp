#pragma once

#include "core/farm_state.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

// Why the first of the ready tasks have not started, for `gruppetto explain`. `label_of` is how a
// message calls a task.
std::vector<Wait> explain_waits(const FarmState& state,
                                const std::function<std::string(TaskNumber)>& label_of);

}  // namespace gruppetto
