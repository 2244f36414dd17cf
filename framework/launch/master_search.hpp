// How a node looks for its master, and when it gives up.
#pragma once

#include <atomic>

#include "launch/node_orders.hpp"
#include "master/access.hpp"

namespace gruppetto {

// Those of the master's routes that may lead there from this host.
std::vector<tcp::Route> usable_routes(const Access& access, const std::string& interface);

// What a node has learnt of the run. The search reads it on a thread of its own.
struct Acquaintance {
    std::atomic<bool> has_had_master{false};  // so it is known to be able to reach one
    std::atomic<bool> is_campaign{false};     // so another master may follow

    void learn(const NodePast& past) {
        has_had_master = past.session > 0;
        is_campaign = !past.campaign.empty();
    }
};

// A node that has been `told` the way needs the run's folder only if that way fails.
tcp::FindMaster search_for_master(const NodeOrders& orders, std::shared_ptr<const Acquaintance> run,
                                  std::optional<Access> told = {});

// Whether it is still worth looking. It may watch the run's folder for a few seconds.
bool may_have_master(const NodeOrders& orders);

}  // namespace gruppetto
