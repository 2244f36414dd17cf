// How a node looks for its master, and when it gives up.
#pragma once

#include <atomic>

#include "launch/node_orders.hpp"
#include "master/access.hpp"

namespace gruppetto {

// Those of the master's routes that may lead there from this host.
std::vector<tcp::Route> usable_routes(const Access& access, const std::string& interface);

// `has_worked` if the node has had a master before, and so is known to be able to reach one.
tcp::FindMaster search_for_master(const NodeOrders& orders,
                                  std::shared_ptr<const std::atomic<bool>> has_worked);

// Whether it is still worth looking. It may watch the run's folder for a few seconds.
bool may_have_master(const NodeOrders& orders);

}  // namespace gruppetto
