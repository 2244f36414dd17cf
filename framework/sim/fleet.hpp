// The simulated nodes of a run, and how they come to its master: at the start, late, with a new
// agent, or from the master before. In a campaign they outlive a master.
#pragma once

#include <deque>
#include <map>

#include "core/master_core.hpp"
#include "sim/simulated_node.hpp"

namespace gruppetto::sim {

class Fleet {
public:
    // How the fleet has the session do something at a true time, and carry out the core's orders.
    using Schedule = std::function<void(Seconds time, std::function<void()>)>;

    explicit Fleet(World world);

    World& world() { return world_; }
    // `core` must live until leave_master() or end().
    void serve(MasterCore& core, Schedule schedule);
    // Due at each of the master's ticks.
    void tick();
    void leave_master();
    // Returns until when, on the master's clock, leases of masters before the last may hold.
    Seconds end();

    SimulatedNode& agent(NodeId place) { return agents_[index_of(place)]; }
    // The id by which the master knows the letter's sender. None if the letter is not for it.
    std::optional<NodeId> admit(const Letter& letter);
    void post(NodeId to, WorkerId worker, decltype(Letter::message) message);
    void note(const LongAttempt& attempt);

private:
    struct Member {
        const NodeModel* model = nullptr;
        WorkerId first{};
        std::optional<NodeId> agent{};  // the place of its latest
        std::optional<NodeId> id{};     // with the present master
        bool is_on_its_way = false;
        std::uint64_t unconfirmed = 0;
        // What it may run under an earlier master's lease, in true time.
        Seconds young_lease_end = -never;
        Seconds long_lease_end = -never;
        std::set<TaskNumber> strays{};
        std::set<TaskNumber> long_tasks{};  // under the present master
    };

    Seconds clock() const { return world_.now + world_.paused_for; }
    void send_on_its_way(Member& member, Seconds delay);
    void arrive(Member& member);
    void start_agent(Member& member);
    void enrol(Member& member);
    void pass_on_strays();

    World world_;
    std::deque<Member> members_;
    std::deque<SimulatedNode> agents_;
    std::vector<Member*> by_agent_;
    std::vector<Member*> by_id_;
    MasterCore* core_ = nullptr;
    Schedule schedule_;
    bool has_strays_ = false;
    bool needs_ticks_ = false;
};

}  // namespace gruppetto::sim
