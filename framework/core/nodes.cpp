#include "core/nodes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gruppetto {
namespace {

constexpr double heartbeats_to_silence = 10;
constexpr double lease_share = 0.8;  // the rest is for the kill, and for clocks that drift
// The more work a wrong verdict would throw away, the longer the master waits.
constexpr double patience_per_age = 0.1;
constexpr Seconds most_added_patience = 300;
constexpr double clock_drift = 1e-4;

}  // namespace

NodeId Nodes::enrol(Seconds now, const std::string& host, const std::vector<WorkerId>& workers,
                    const std::string& processor) {
    const auto [known, is_new] =
        host_ids_.try_emplace(host, HostId{static_cast<std::uint32_t>(hosts_.size())});
    if (is_new) hosts_.push_back({host});
    std::vector<WorkerId>& on_host = hosts_[index_of(known->second)].workers;
    on_host.insert(on_host.end(), workers.begin(), workers.end());
    const auto hardware = hardware_ids_.try_emplace(processor, hardware_ids_.size()).first;
    nodes_.push_back({.host = known->second,
                      .workers = workers,
                      .lease = {.last_heard = now, .lost_at = now + timing_.lost_after},
                      .hardware = hardware->second,
                      .joined_at = now});
    return NodeId{static_cast<std::uint32_t>(nodes_.size() - 1)};
}

void Nodes::respect_lease(Seconds now, NodeId id, Seconds left) {
    const Seconds length = std::fmin(left, std::max(most_added_patience, timing_.lost_after));
    revive(nodes_[index_of(id)].lease, now, length / lease_share);
    longest_lease_ = std::max(longest_lease_, length);
}

void Nodes::lose(NodeId id, bool blames_tasks, Changes& changes) {
    Node& node = nodes_[index_of(id)];
    const std::size_t earlier = changes.size();
    for (const Contact next : {Contact::silent, Contact::lost}) {
        const auto worsen = [&](LeaseHolder& holder) {
            if (holder.contact >= next) return false;
            holder.contact = next;
            holder.left_by_master = !blames_tasks;
            return true;
        };
        if (worsen(node.lease)) note_for_all(node, changes);
        for (auto& [worker, holder] : node.own_leases) {
            if (worsen(holder)) changes.push_back({worker, next});
        }
    }
    for (std::size_t index = earlier; index < changes.size(); ++index)
        changes[index].agent_has_ended = true;
}

void Nodes::restart(Seconds now, NodeId id, AttemptId next_attempt) {
    Node& node = nodes_[index_of(id)];
    node.lease = {
        .last_heard = now, .lost_at = now + timing_.lost_after, .void_before = next_attempt};
    node.own_leases.clear();
    node.clock_offset = never;
}

void Nodes::set_deadline(NodeId id, Seconds end) {
    Node& node = nodes_[index_of(id)];
    node.deadline = end;
    node.has_had_deadline = node.has_had_deadline || end != never;
}

void Nodes::set_phase(NodeId id, RunPhase phase) {
    Node& node = nodes_[index_of(id)];
    node.phase = phase;
    if (phase != RunPhase::closed) return;
    node.lease.contact = Contact::lost;
    node.own_leases.clear();
}

const LeaseHolder& Nodes::lease_of(const Worker& worker) const {
    const Node& node = (*this)[worker.node];
    const auto own = node.own_leases.find(worker.id);
    return own == node.own_leases.end() ? node.lease : own->second;
}

void Nodes::note_for_all(const Node& node, Changes& changes) {
    for (const WorkerId worker : node.workers) {
        if (!node.own_leases.contains(worker)) changes.push_back({worker, node.lease.contact});
    }
}

bool Nodes::revive(LeaseHolder& holder, Seconds now, Seconds patience) const {
    holder.last_heard = now;
    holder.lost_at = std::max(holder.lost_at, now + std::max(patience, timing_.lost_after));
    return std::exchange(holder.contact, Contact::heard) != Contact::heard;
}

void Nodes::hear(Seconds now, NodeId id, Changes& changes) {
    Node& node = nodes_[index_of(id)];
    if (revive(node.lease, now, 0)) note_for_all(node, changes);
}

Leases Nodes::renew(Seconds now, NodeId id, const Heartbeat& heartbeat, Seconds age,
                    Changes& changes) {
    Node& node = nodes_[index_of(id)];
    node.clock_offset =
        std::min(node.clock_offset + clock_drift * timing_.heartbeat_period, now - heartbeat.stamp);
    const Seconds patience =
        std::max(timing_.lost_after, std::min(patience_per_age * age, most_added_patience));
    const Seconds length = lease_share * patience;
    longest_lease_ = std::max(longest_lease_, length);

    // A missing worker keeps what the node was granted so far, and gets no more.
    for (const WorkerId worker : heartbeat.missing) {
        if (std::ranges::binary_search(node.workers, worker))
            node.own_leases.try_emplace(worker, node.lease);
    }
    if (revive(node.lease, now, patience)) note_for_all(node, changes);
    Leases leases{.of_node = {heartbeat.stamp + length, node.lease.void_before,
                              heartbeat.stamp + shortest_lease()}};
    for (auto& [worker, holder] : node.own_leases) {
        const bool missing = std::ranges::binary_search(heartbeat.missing, worker);
        if (!missing && revive(holder, now, patience)) changes.push_back({worker, Contact::heard});
        Lease lease = missing ? Lease{-never, {}, -never} : leases.of_node;
        lease.void_before = holder.void_before;
        leases.own.push_back({worker, lease});
    }
    return leases;
}

bool Nodes::fall_silent_if_due(LeaseHolder& holder, Seconds now) const {
    if (holder.contact != Contact::heard || now - holder.last_heard <= silence_limit())
        return false;
    holder.contact = Contact::silent;
    // Agents end themselves when the master is gone for long, and their last words come late.
    holder.left_by_master = holder.last_heard < leases_lapsed_at_ + silence_limit();
    return true;
}

bool Nodes::lose_if_due(LeaseHolder& holder, Seconds now, AttemptId next_attempt) {
    if (holder.contact != Contact::silent || now <= holder.lost_at) return false;
    holder.contact = Contact::lost;
    holder.void_before = next_attempt;
    return true;
}

void Nodes::check_silence(Seconds now, AttemptId next_attempt, Changes& changes) {
    for (Node& node : nodes_) {
        if (fall_silent_if_due(node.lease, now)) note_for_all(node, changes);
        if (lose_if_due(node.lease, now, next_attempt)) note_for_all(node, changes);
        for (auto& [worker, holder] : node.own_leases) {
            if (fall_silent_if_due(holder, now)) changes.push_back({worker, Contact::silent});
            if (lose_if_due(holder, now, next_attempt)) changes.push_back({worker, Contact::lost});
        }
    }
}

void Nodes::excuse_absence(Seconds now, Seconds away) {
    if (away > shortest_lease()) leases_lapsed_at_ = now;
    const auto excuse = [&](LeaseHolder& holder) {
        holder.last_heard = std::min(now, holder.last_heard + away);
        holder.lost_at += away;
    };
    for (Node& node : nodes_) {
        excuse(node.lease);
        for (auto& [worker, holder] : node.own_leases) excuse(holder);
    }
}

Seconds Nodes::on_masters_clock(NodeId id, Seconds time, Seconds now) {
    Seconds& offset = nodes_[index_of(id)].clock_offset;
    offset = std::min(offset, now - time);
    return time + offset;
}

Seconds Nodes::silence_limit() const {
    return std::min(heartbeats_to_silence * timing_.heartbeat_period, timing_.lost_after / 2);
}

Seconds Nodes::shortest_lease() const {
    return lease_share * timing_.lost_after;
}

}  // namespace gruppetto
