// `gruppetto join`: makes guests of a live run out of this host, or of its allocation's nodes.
#pragma once

#include <optional>

#include "gruppetto/options.hpp"

namespace gruppetto {

// `options.out` is the run. Returns the exit code once the nodes have left. Throws UsageError.
int join_run(const Options& options);

// Does the same for a relay, if one has started this process.
std::optional<int> join_if_relayed();

}  // namespace gruppetto
