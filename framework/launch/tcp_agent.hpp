// The process of an agent that talks TCP, from its fork to its exit.
#pragma once

#include "launch/node_orders.hpp"
#include "node/fork_server.hpp"

namespace gruppetto {

// `notes` leads to its warden. Returns one of node_exit.
int be_tcp_agent(const NodeOrders& orders, const std::function<void()>& init,
                 KeeperStart keeper_start, const Fd& notes);

}  // namespace gruppetto
