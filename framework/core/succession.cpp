#include "core/succession.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {

void Succession::expect(Strays strays) {
    const bool has_changed = strays.tasks != strays_.tasks;
    strays_ = std::move(strays);
    if (has_changed) note_new_work();
    // Until the next review, as an offer may follow for the tasks that are released.
    state_.awaits_predecessor = true;
}

void Succession::offer(NodeId id, Offer offer) {
    state_.nodes.respect_lease(state_.now, id, offer.lease_left);
    state_.nodes.set_has_offer(id, true);
    pending_[id] = {std::move(offer), state_.now};
    state_.awaits_predecessor = true;
}

void Succession::review() {
    for (auto each = pending_.begin(); each != pending_.end();) {
        const bool decides = is_due(each->first, each->second);
        if (decides) decide(each->first, each->second);
        each = decides ? pending_.erase(each) : std::next(each);
    }
    std::erase_if(leftovers_, [this](AttemptId id) { return state_.attempts.find(id) == nullptr; });
    state_.awaits_predecessor =
        state_.now < strays_.any_until || !pending_.empty() || !leftovers_.empty();
}

// A linked program first has to get to where it submits the tasks again. But it may need other
// work to be done before that, which must not be held up for long.
bool Succession::is_due(NodeId id, Pending& pending) const {
    constexpr Seconds patience_for_program = 1;
    if (state_.phase != RunPhase::running || state_.nodes[id].lease.contact == Contact::lost ||
        state_.now >= pending.decide_by)
        return true;
    if (pending.decide_by == never && !state_.all_answered())
        pending.decide_by = state_.now + patience_for_program;
    return std::ranges::all_of(pending.offer.attempts, [&](const HeldAttempt& held) {
        return pending.offer.unwanted.contains(held.assign.attempt) ||
               state_.backlog.find(held.assign.tasks) != nullptr;
    });
}

void Succession::decide(NodeId id, const Pending& pending) {
    Adopt adopted{id};
    Orders cancels;
    for (const HeldAttempt& held : pending.offer.attempts) {
        const Assign& assign = held.assign;
        // A lost worker's lease has run out, and its next one voids the attempt.
        if (state_.workers[held.worker].contact == Contact::lost ||
            state_.attempts.find(assign.attempt) != nullptr)
            continue;
        const Work* const waiting = state_.backlog.find(assign.tasks);
        // An attempt that the journal has counted has ended, and the node has not heard so.
        const bool is_wanted = waiting != nullptr && waiting->attempts < assign.number &&
                               !pending.offer.unwanted.contains(assign.attempt) &&
                               !assign.grant.spans_nodes;
        const Work work =
            is_wanted ? state_.backlog.extract(assign.tasks) : Work{assign.tasks, assign.step};
        const Seconds dispatched = std::fmax(pending.made_at - std::fmax(held.age, 0), 0);
        Attempt& attempt = state_.attempts.reopen(dispatched, held, work,
                                                  is_wanted && state_.losses.has_last_chance(work));
        state_.pools.hold(state_.workers[held.worker], attempt.id, assign.grant, unknown);
        if (is_wanted) {
            state_.checkpoints.take(attempt);
            adopted.attempts.push_back(attempt.id);
            continue;
        }
        attempt.is_leftover = true;
        state_.attempts.begin_cancelling(attempt);
        leftovers_.insert(attempt.id);
        cancels.emplace_back(Tell{held.worker, Cancel{attempt.id}});
    }
    state_.nodes.set_has_offer(id, false);
    orders_.emplace_back(std::move(adopted));
    orders_.insert(orders_.end(), cancels.rbegin(), cancels.rend());
}

}  // namespace gruppetto
