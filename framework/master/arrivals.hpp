// Decides what an agent that says Hello in mid-run is: a latecomer, the new agent of a node, or a
// guest, perhaps with the attempts that it has from the last master.
#pragma once

#include "master/enrolment.hpp"
#include "master/lease_bounds.hpp"

namespace gruppetto {

class Arrivals {
public:
    Arrivals(const Plan& plan, Roster& roster, Run& run, Enrolment& enrolment, LeaseBounds& leases);

    // Returns the node that the agent now works for, if any. Throws DecodeError for nonsense.
    std::optional<NodeId> greet(int peer, const Hello& hello);
    void adopt(const Adopt& order);

private:
    std::optional<NodeId> greet_new_agent(const Roster::Member& member, int peer,
                                          const Hello& hello);
    std::optional<NodeId> greet_guest(int peer, const Hello& hello);
    bool can_go_on(const NodePast& past) const;
    Offer offer_of(const NodePast& past) const;
    bool is_free(WorkerRange workers) const;
    WorkerRange number(std::uint32_t count) const;

    const Plan& plan_;
    Roster& roster_;
    Run& run_;
    Enrolment& enrolment_;
    LeaseBounds& leases_;
    std::set<WorkerId> of_last_session_;  // numbers that their nodes may come back with
};

}  // namespace gruppetto
