// A run has one environment, but some of its values belong to the node on which they were set.
#pragma once

#include "base/process.hpp"

namespace gruppetto {

// `environment`, with the values of `own` for what Slurm and the site's prologs set anew on each
// node. `own` is that of a process which Slurm started here, itself or through mpirun.
Environment on_this_node(Environment environment, const Environment& own);

// `environment`, for a node that has joined from another allocation or from none. What belongs to
// the master's job or host is replaced by what `own` has. on_this_node() is due next.
Environment on_guest(Environment environment, const Environment& own);

}  // namespace gruppetto
