// What a master has to allow for when it follows another, whose tasks may still be running.
//
// A node that outlives its master offers its attempts to the next. Each is adopted and goes on, or
// is cancelled. No task starts until that is settled, and until the leases of the nodes that have
// not come have run out. Only the tasks that had long leases wait longer than the shortest lease.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/farm_state.hpp"
#include "core/orders.hpp"

namespace gruppetto {

struct Offer {
    std::vector<HeldAttempt> attempts;  // oldest first
    std::set<AttemptId> unwanted{};     // by what the driver knows, such as a result in the journal
    Seconds lease_left = 0;
};

// What the nodes that have not come may still be running.
struct Strays {
    Seconds any_until = -never;    // any task, until then
    std::set<TaskNumber> tasks{};  // these, until further notice
};

class Succession {
public:
    Succession(FarmState& state, Orders& orders) : state_(state), orders_(orders) {}

    void expect(Strays strays);
    void offer(NodeId id, Offer offer);
    // Due when work has been added to the backlog.
    void note_new_work() { state_.backlog.withhold_only(strays_.tasks); }
    // The whole job may have been paused, and a pause does not use up a lease.
    void excuse_absence(Seconds away) { strays_.any_until += away; }
    // Due before tasks are dispatched. It keeps FarmState::awaits_predecessor up to date.
    void review();

private:
    struct Pending {
        Offer offer;
        Seconds made_at = 0;
        Seconds decide_by = never;
    };

    bool is_due(NodeId id, Pending& pending) const;
    void decide(NodeId id, const Pending& pending);

    FarmState& state_;
    Orders& orders_;
    Strays strays_;
    std::map<NodeId, Pending> pending_;
    std::set<AttemptId> leftovers_;  // that are being cancelled
};

}  // namespace gruppetto
