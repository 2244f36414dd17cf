// Drives a real NodeCore as an agent does, on a clock of its own, and carries its messages.
#pragma once

#include <array>
#include <deque>

#include "base/draws.hpp"
#include "core/ledger.hpp"
#include "core/node_core.hpp"
#include "core/succession.hpp"
#include "sim/simulated_worker.hpp"

namespace gruppetto::sim {

// Whether a later master would need to hear it too.
inline bool is_answer(const ToMaster& message) {
    return !std::holds_alternative<Availability>(message) &&
           !std::holds_alternative<Probe>(message);
}

class SimulatedNode {
public:
    SimulatedNode(World& world, NodeId id, const NodeModel& model, WorkerId first, bool long_probe);

    // Puts a letter from the master on its way.
    void post(Letter letter);
    void receive(const Letter& letter);
    // For an alarm of the agent's, or of one worker's.
    void wake(WorkerId worker);
    void end_with_session();
    // It turns to the master of the current session.
    Offer turn_to_new_master();
    bool can_be_reached() const;
    bool is_dead() const { return dead_; }
    bool was_killed() const { return world_.now >= dies_at_ && !has_given_up_; }
    bool was_dismissed() const { return was_dismissed_; }
    // Makes this node send its host's load, to which the workers of `neighbour` add.
    void report_load_of(const SimulatedNode& neighbour) { on_host_.push_back(&neighbour); }

    // For its workers.
    World& world() const { return world_; }
    NodeId id() const { return id_; }
    NodeCore& core() { return core_; }
    void send(WorkerId worker, const ToMaster& message);
    // The agent and all its workers die at this moment.
    void crash();
    // The first moment from `time` on at which the agent is not frozen.
    Seconds thaws_at(Seconds time) const {
        return first_time_without(Outage::Kind::freeze, outages_, time);
    }
    Seconds local(Seconds time) const {
        return model_.clock_offset + model_.clock_rate * time + world_.paused_for;
    }
    Seconds true_time(Seconds local_time) const;

private:
    // One direction of the link. As on the wire, each lane keeps its order.
    struct Lanes {
        Draws draws;
        std::array<Seconds, 2> last_arrival{};
    };

    SimulatedWorker& worker(WorkerId id) { return workers_[number_of(id) - number_of(first_)]; }
    void mail(Lanes& lanes, const std::vector<Outage>& receiver, Letter letter);
    void mail_to_master(Letter letter);
    void send_load_if_due();
    void work();
    void die();
    void plan_wake();

    World& world_;
    NodeId id_;
    const NodeModel& model_;
    WorkerId first_;
    std::vector<Outage> outages_;  // in order of time
    Seconds dies_at_ = never;
    bool dead_ = false;
    Seconds wake_at_ = never;
    Seconds load_due_at_ = 0;
    std::vector<const SimulatedNode*> on_host_;
    Lanes inbound_;
    Lanes outbound_;
    struct NoDetails {};
    std::uint32_t session_ = world_.session;  // of its master
    bool keeps_answers_ = world_.scenario.is_campaign();
    bool awaits_go_on_ = false;
    bool has_given_up_ = false;
    bool was_dismissed_ = false;
    Ledger<Letter, NoDetails> ledger_;
    NodeCore core_;
    std::deque<SimulatedWorker> workers_;
};

}  // namespace gruppetto::sim
