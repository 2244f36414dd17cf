// Keeps a node in the run. A warden starts the node's agent, and another whenever that is killed or
// has given up on a master that still lives. It waits first until the old agent's tasks are gone.
#pragma once

#include <functional>

#include "base/file.hpp"
#include "launch/node_orders.hpp"
#include "node/agent.hpp"

namespace gruppetto {

// For a process that was started with these orders. Returns one of node_exit.
int be_warden(NodeOrders orders, const std::function<void()>& init, KeeperStart keeper_start);

// For an agent that is a rank, and so must be the launcher's own child. It forks a process
// that outlives it, and becomes its warden if it is needed. The caller must have no other thread.
class Understudy {
public:
    explicit Understudy(unsigned workers);

    std::uint64_t token() const { return token_; }
    pid_t pid() const { return pid_; }
    void tell(const AgentNote& note) const;

private:
    std::uint64_t token_ = draw_token();
    pid_t pid_ = -1;
    Fd notes_;
};

}  // namespace gruppetto
