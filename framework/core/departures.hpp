// How work is wound down: on all nodes when the run ends, and on one when it leaves.
//
// A node that leaves drains or stops as a run does. Once it has no attempt left it is sent off, and
// its workers count as lost, though nothing was.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/mover.hpp"
#include "core/outcomes.hpp"

namespace gruppetto {

class Departures {
public:
    Departures(FarmState& state, Orders& orders, Mover& mover, Outcomes& outcomes)
        : state_(state), orders_(orders), mover_(mover), outcomes_(outcomes) {}

    void drain_all();
    void stop_all();
    // It halts at a checkpoint if it can, and is cancelled otherwise. Its task is queued again.
    void stop(Attempt& attempt);
    // From a stop until every task that was asked has ended.
    Seconds time_to_stop() const;

    // `phase` is draining or stopping. `reason` is for the record.
    void begin(NodeId id, RunPhase phase, std::string reason);
    bool is_any_stopping() const;
    // Due at each tick. It stops the nodes whose time is up, and sends off those that are done.
    void review();

private:
    struct Departure {
        std::string reason;
        std::set<AttemptId> told{};  // to stop
    };

    void drain(const Worker& worker);
    void halt_at_checkpoint(const Worker& worker);
    void check_time(NodeId id);
    void go_on(NodeId id, Departure& departure);
    void send_off(NodeId id, const std::string& reason);

    FarmState& state_;
    Orders& orders_;
    Mover& mover_;
    Outcomes& outcomes_;
    std::map<NodeId, Departure> under_way_;
    bool all_drain_ = false;
};

}  // namespace gruppetto
