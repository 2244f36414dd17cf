// The nodes and their hosts: who has been heard, and who holds a lease until when.
//
// No MPI call reports a death, so a dead, a frozen and a cut-off node all look like silence. A node
// is lost only after its lease has run out. By then its keepers have killed its tasks, so even a
// task that is not idempotent never runs twice at once.
//
// A node's workers share its lease. But a worker that its agent reports as missing holds a lease of
// its own from then on, so that it can be lost while the rest of the node works.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/workers.hpp"

namespace gruppetto {

// Under plain mpirun a host has a node for each rank, and otherwise one.
struct Host {
    std::string name;
    HostLoad load{};  // the latest
    std::vector<WorkerId> workers{};
};

struct LeaseHolder {
    Contact contact = Contact::heard;
    Seconds last_heard = 0;
    Seconds lost_at = 0;      // if it stays silent; every lease that it has been given ends earlier
    AttemptId void_before{};  // earlier attempts were given to others while it was lost
    bool left_by_master = false;  // it fell silent after the master had, so no task is to blame
};

// A run passes through these in order, whether it is real, serial or simulated. So does a node that
// leaves before the run ends.
enum class RunPhase : std::uint8_t {
    running,
    draining,  // no task starts, and those that run finish or halt at a checkpoint
    stopping,  // those that run are being cancelled
    closed,    // no attempt is left; leases are still renewed, so that agents wait for their
               // dismissal
};

struct Node {
    HostId host{};
    std::vector<WorkerId> workers;  // in order
    LeaseHolder lease;
    std::map<WorkerId, LeaseHolder> own_leases{};  // of workers that have been missing
    Seconds clock_offset = never;                  // add to the node's time to get the master's
    std::uint32_t hardware = 0;                    // equal for nodes with one model of processor
    Seconds joined_at = 0;
    Seconds deadline = never;            // of its own allocation
    RunPhase phase = RunPhase::running;  // closed once it has left
    bool has_had_deadline = false;
    bool has_offer = false;  // of attempts from an earlier master, which is not yet decided
};

struct ContactChange {
    WorkerId worker{};
    Contact contact{};
    bool agent_has_ended = false;  // for certain, and not just by its silence
};

class Nodes {
public:
    using Changes = std::vector<ContactChange>;

    explicit Nodes(const Timing& timing) : timing_(timing) {}

    NodeId enrol(Seconds now, const std::string& host, const std::vector<WorkerId>& workers,
                 const std::string& processor = {});
    // It holds a lease of an earlier master, which ends within `left`.
    void respect_lease(Seconds now, NodeId id, Seconds left);
    // Its agent and tasks are known to be gone, so it is lost at once.
    void lose(NodeId id, bool blames_tasks, Changes& changes);
    // It has a new agent, with a clock of its own and no attempt before `next_attempt`.
    void restart(Seconds now, NodeId id, AttemptId next_attempt);
    void set_deadline(NodeId id, Seconds end);
    void set_has_offer(NodeId id, bool has_offer) { nodes_[index_of(id)].has_offer = has_offer; }
    void set_phase(NodeId id, RunPhase phase);

    const Node& operator[](NodeId id) const { return nodes_[index_of(id)]; }
    const std::vector<Node>& all() const { return nodes_; }
    const Host& host(HostId id) const { return hosts_[index_of(id)]; }
    const std::vector<Host>& hosts() const { return hosts_; }
    std::size_t kinds_of_hardware() const { return hardware_ids_.size(); }
    // Its own, or its node's.
    const LeaseHolder& lease_of(const Worker& worker) const;

    // For any message of the node. These three add to `changes` the workers whose contact changes.
    void hear(Seconds now, NodeId id, Changes& changes);
    // `age` is that of the node's oldest attempt.
    Leases renew(Seconds now, NodeId id, const Heartbeat& heartbeat, Seconds age, Changes& changes);
    // Attempts before `next_attempt` are void on those that it finds lost.
    void check_silence(Seconds now, AttemptId next_attempt, Changes& changes);

    // Time in which the master did not run is no evidence against a node.
    void excuse_absence(Seconds now, Seconds away);
    // Returns the node's time `time`, which lies before `now`, on the master's clock.
    Seconds on_masters_clock(NodeId id, Seconds time, Seconds now);
    void note_load(NodeId id, const HostLoad& load) {
        hosts_[index_of((*this)[id].host)].load = load;
    }

    // Silence from which on a node's idempotent tasks are copied.
    Seconds silence_limit() const;
    Seconds shortest_lease() const;
    Seconds longest_lease() const { return longest_lease_; }

private:
    // True if it had been silent.
    bool revive(LeaseHolder& holder, Seconds now, Seconds patience) const;
    // True if its contact has changed.
    bool fall_silent_if_due(LeaseHolder& holder, Seconds now) const;
    static bool lose_if_due(LeaseHolder& holder, Seconds now, AttemptId next_attempt);
    static void note_for_all(const Node& node, Changes& changes);

    Timing timing_;
    std::vector<Node> nodes_;
    std::vector<Host> hosts_;
    std::unordered_map<std::string, HostId> host_ids_;
    std::unordered_map<std::string, std::uint32_t> hardware_ids_;
    Seconds leases_lapsed_at_ = -never;  // when the master was last back from so long an absence

    Seconds longest_lease_ = 0;
};

}  // namespace gruppetto
