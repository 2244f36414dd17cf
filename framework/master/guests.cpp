#include "master/guests.hpp"

#include <cmath>

#include "base/text.hpp"

namespace gruppetto {
namespace {

Seconds longest_idleness(const Plan& plan) {
    return parse_number(value_in(plan.environment, "GRUPPETTO_TEST_IDLE_SECONDS").value_or(""))
        .value_or(60);
}

}  // namespace

Guests::Guests(const Plan& plan, Roster& roster, Run& run)
    : roster_(roster),
      run_(run),
      own_party_(plan.campaign ? plan.party : 0),
      longest_idleness_(longest_idleness(plan)) {}

void Guests::hear(const Roster::Member& guest, const Plans& plans) {
    if (std::isnan(plans.time_left) || plans.wish > Plans::Wish::stop)
        throw DecodeError("its plans make no sense");
    Party& party = parties_[guest.hello->node.party];
    if (guest.node && std::ranges::count(party.nodes, *guest.node) == 0)
        party.nodes.push_back(*guest.node);
    if (!plans.for_party) {
        if (guest.node) apply(*guest.node, party.deadline, std::max(party.wish, plans.wish));
        return;
    }
    party.deadline = run_.recorder().now() + plans.time_left;
    party.wish = std::max(party.wish, plans.wish);
    for (const NodeId node : party.nodes) apply(node, party.deadline, party.wish);
}

void Guests::apply(NodeId node, Seconds deadline, Plans::Wish wish) {
    run_.core().set_deadline(node, deadline);
    if (wish == Plans::Wish::stay) return;
    const bool drains = wish == Plans::Wish::drain;
    run_.apply([&](MasterCore& core, Seconds now) {
        core.let_leave(now, node, drains ? RunPhase::draining : RunPhase::stopping,
                       drains ? "it was told to drain" : "it was told to stop");
    });
}

bool Guests::is_present(NodeId node) const {
    return run_.state().nodes[node].lease.contact != Contact::lost;
}

Seconds Guests::idle_since(const Party& party) const {
    const FarmState& state = run_.state();
    Seconds since = -never;
    for (const NodeId node : party.nodes) {
        since = std::max(since, state.nodes[node].joined_at);
        for (const WorkerId id : state.nodes[node].workers) {
            const Worker& worker = state.workers[id];
            if (!worker.attempts.empty() || state.nodes[node].has_offer) return never;
            since = std::max(since, worker.last_end);
        }
    }
    return since;
}

// The master's own allocation stays in any case, as the program may have more work later.
void Guests::let_idle_parties_leave() {
    const Seconds now = run_.recorder().now();
    if (parties_.empty() || now < next_look_) return;
    next_look_ = now + longest_idleness_ / 60;
    // A graph may be about to need them all, after a step of few tasks.
    const FarmState& state = run_.state();
    if (state.to_come.tasks + state.backlog.queued_tasks() >= state.workers.usable() &&
        state.to_come.tasks > 0)
        return;
    for (auto& [token, party] : parties_) {
        if (token == own_party_ || party.was_idle || party.wish != Plans::Wish::stay ||
            now - idle_since(party) < longest_idleness_)
            continue;
        party.was_idle = true;
        party.wish = Plans::Wish::drain;
        for (const NodeId node : party.nodes) {
            run_.apply([&](MasterCore& core, Seconds time) {
                core.let_leave(
                    time, node, RunPhase::draining,
                    "it has had nothing to do for " + format_duration(longest_idleness_));
            });
        }
    }
}

void Guests::send_off(NodeId node) {
    const Roster::Member& guest = roster_.of(node);
    const bool was_idle = parties_[guest.hello->node.party].was_idle;
    roster_.send_off(guest.peer, {was_idle ? Dismiss::Why::idle : Dismiss::Why::its_own_plans, "",
                                  run_.core().made_progress()});
}

void Guests::send_off_other_parties() {
    for (const Roster::Member& member : roster_.members()) {
        if (member.is_guest() && !member.has_left && member.hello->node.party != own_party_)
            roster_.send_off(member.peer, {});
    }
}

void Guests::let_own_party_leave(Plans::Wish wish) {
    Party& party = parties_[own_party_];
    if (party.wish >= wish) return;
    party.wish = wish;
    for (const NodeId node : party.nodes) apply(node, party.deadline, wish);
}

bool Guests::has_own_party_left() const {
    const auto own = parties_.find(own_party_);
    if (own == parties_.end()) return false;
    const Party& party = own->second;
    const auto has_left = [this](NodeId node) { return roster_.of(node).has_left; };
    return (party.wish != Plans::Wish::stay || std::ranges::any_of(party.nodes, has_left)) &&
           std::ranges::none_of(party.nodes, [this](NodeId node) { return is_present(node); });
}

bool Guests::has_other_parties() const {
    return std::ranges::any_of(parties_, [this](const auto& party) {
        return party.first != own_party_ &&
               std::ranges::any_of(party.second.nodes,
                                   [this](NodeId node) { return is_present(node); });
    });
}

}  // namespace gruppetto
