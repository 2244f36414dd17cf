// Which node reads each host's load and energy, so that a host is read and counted once.
#pragma once

#include <map>

#include "core/nodes.hpp"
#include "master/roster.hpp"

namespace gruppetto {

class HostWatchers {
public:
    HostWatchers(const Nodes& nodes, Roster& roster) : nodes_(nodes), roster_(roster) {}

    // Also for a node that has a new agent.
    void enrol(NodeId node) {
        const auto watcher = watchers_.find(nodes_[node].host);
        const bool is_watched = watcher != watchers_.end() && watcher->second != node &&
                                nodes_[watcher->second].lease.contact != Contact::lost;
        if (!is_watched) appoint(node);
    }

    void replace_if_lost(NodeId watcher) {
        if (!is_watching(watcher) || nodes_[watcher].lease.contact != Contact::lost) return;
        for (std::uint32_t index = 0; index < nodes_.all().size(); ++index) {
            const Node& node = nodes_.all()[index];
            if (node.lease.contact == Contact::heard && node.host == nodes_[watcher].host)
                return appoint(NodeId{index});
        }
    }

    // Whether the news counts: a node that was replaced may wake again.
    bool hear(NodeId node, const HostNews& news) {
        if (news.is_last) awaited_.erase(node);
        return is_watching(node);
    }

    void ask_for_last_readings() {
        for (const auto& [host, node] : watchers_) {
            if (nodes_[node].lease.contact != Contact::heard) continue;
            roster_.send(roster_.peer_of(node), WatchHost{false});
            awaited_.insert(node);
        }
    }
    bool have_last_readings() const { return awaited_.empty(); }

private:
    bool is_watching(NodeId node) const { return watchers_.at(nodes_[node].host) == node; }

    void appoint(NodeId node) {
        watchers_[nodes_[node].host] = node;
        roster_.send(roster_.peer_of(node), WatchHost{});
    }

    const Nodes& nodes_;
    Roster& roster_;
    std::map<HostId, NodeId> watchers_;
    std::set<NodeId> awaited_;
};

}  // namespace gruppetto
