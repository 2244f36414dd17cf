// The agents as a whole: which peer is which node, the roll call at the start, and the parting at
// the end. A peer is an address. The workers' numbers and the node's id are the master's to give.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/file.hpp"
#include "wire/protocol.hpp"
#include "wire/wire.hpp"

namespace gruppetto {

class Roster {
public:
    struct Member {
        int peer = 0;  // 0 until a node that talks TCP has come
        WorkerRange workers;
        std::optional<Hello> hello{};  // once it has come
        std::optional<NodeId> node{};  // once it is enrolled, unless it is to take no tasks
        bool has_left = false;         // it has been sent off

        bool is_guest() const { return hello && hello->node.is_guest; }
    };

    // Those that did not answer their dismissal in time.
    struct Missing {
        std::set<int> peers;
        bool any_rank = false;  // so MPI cannot be finalised
    };

    // The planned agents are to have so many workers each. They are ranks 1, 2, ... on `link`, or
    // come over TCP if that is null.
    Roster(std::unique_ptr<Link> link, const std::vector<unsigned>& workers);

    // Waits for every rank's Hello, though not for ever. Throws UsageError if builds differ.
    void call_roll();
    // For the planned agent at that place, from 1.
    void greet(std::size_t place, int peer, const Hello& hello) { seat(place - 1, peer, hello); }
    // Throws UsageError unless the member runs this build.
    void check_build(int peer) const;
    Member& add_guest(int peer, const Hello& hello, WorkerRange workers);
    // The member has a new agent.
    void replace(const Member& member, int peer, const Hello& hello);
    void note_node(int peer, NodeId node);

    const std::deque<Member>& members() const { return members_; }
    std::size_t planned() const { return planned_; }
    // Null for a peer that is no member.
    const Member* find(int peer) const;
    const Member& of(int peer) const { return members_[by_peer_.at(peer)]; }
    const Member& of(NodeId node) const { return members_[by_node_[index_of(node)]]; }
    // The member, if any, for which an agent with this token has spoken.
    const Member* with_token(std::uint64_t token) const;
    int peer_of(NodeId node) const { return of(node).peer; }
    bool all_came() const { return came_ == planned_; }
    std::uint32_t workers() const { return planned_workers_; }
    // For the user: "worker 3", or "the agent of workers 1 to 8".
    std::string name_of(int peer) const;

    void send(int peer, const MasterMessage& message, Lane lane = Lane::ordered) {
        wire_.send(peer, lane, encode(message));
    }
    // For a message that ends in a Remainder, which `payload` continues.
    void send(int peer, const MasterMessage& message, Payload payload) {
        wire_.send(peer, Lane::ordered, encode(message), std::move(payload));
    }
    Wire& wire() { return wire_; }
    // Peers that the wire has given up, and connections that it has turned away.
    std::vector<Frame> take_changes() { return std::exchange(changes_, {}); }
    bool has_mpi_failed() const;

    // For a peer that talks TCP, while the run goes on. release() is due at its Goodbye.
    void send_off(int peer, const Dismiss& dismissal);
    void release(int peer);

    // Leaves the agents that are still at work to the next master.
    void hang_up();
    // Tells the agents to end. `silent` ones are not waited for.
    Missing dismiss(const std::set<int>& silent);
    void release(const Missing& missing);
    // A stopped agent would keep mpirun waiting. Only those on this host are within reach.
    void kill(const std::set<int>& peers);

private:
    void seat(std::size_t index, int peer, const Hello& hello);

    template <class Done>
    void listen(Seconds patience, const Wire::Handler& handle, Done done);

    Wire wire_;
    std::deque<Member> members_;  // the planned ones first
    std::unordered_map<int, std::size_t> by_peer_;
    std::unordered_map<std::uint64_t, std::size_t> by_token_;
    std::vector<std::size_t> by_node_;
    std::size_t planned_;
    std::uint32_t planned_workers_ = 0;
    std::size_t came_ = 0;
    bool has_lost_a_rank_ = false;
    std::vector<Frame> changes_;
    std::map<int, Fd> processes_;  // pidfds, which cannot come to mean another process
};

}  // namespace gruppetto
