// A run has one environment, but some of its values belong to the node on which they were set.
#pragma once

#include "base/process.hpp"

namespace gruppetto {

// `environment`, with the values of `own` for what Slurm and the site's prologs set anew on each
// node. `own` is that of a process which Slurm started here, itself or through mpirun.
Environment on_this_node(Environment environment, const Environment& own);

}  // namespace gruppetto
