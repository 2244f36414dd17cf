// The process between an Executor and its nodes. The user's process must not be forked, and may be
// killed at any time. So this one starts the nodes, and ends all that is left of them.
#pragma once

#include "launch/mpirun.hpp"
#include "launch/node_orders.hpp"

namespace gruppetto::python {

// They come on the leader's standard input, followed by the memory of the near link. A byte after
// that, or the input's end, dismisses the leader.
struct LeaderOrders {
    Arguments program;  // that starts a node
    Environment environment;
    Environment environment_of_srun;
    NodeOrders node;

    void fields(auto& visit) { visit(program, environment, environment_of_srun, node); }
};

// Becomes a node if this process was started as one, and else their leader. Returns the exit code.
int serve_as_node_or_leader();

}  // namespace gruppetto::python
