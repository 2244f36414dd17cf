#pragma once

#include <memory>

#include "core/policy.hpp"

namespace gruppetto {

// The policy, and besides it the exclusion of a worker after `faults` slow tasks in a row. An
// `interval` of 0 is ten typical tasks.
std::unique_ptr<Policy> with_blacklist(std::unique_ptr<Policy> policy, double faults,
                                       Seconds interval);

}  // namespace gruppetto
