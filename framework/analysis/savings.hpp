#pragma once

#include "analysis/causes.hpp"

namespace gruppetto {

// Simulates the run as a plain queue, in which no task is copied, moved or held back: each takes
// what it took, at the speeds that its worker was seen to have. Unknown if the policy did nothing.
Seconds makespan_unmitigated(const RunView& run, const std::vector<Straggler>& stragglers);

}  // namespace gruppetto
