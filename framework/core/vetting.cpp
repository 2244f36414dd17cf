#include "core/vetting.hpp"

namespace gruppetto {
namespace {

std::optional<Refusal> vet_move(const FarmState& state, const Attempt& attempt, WorkerId target) {
    if (!state.can_move(attempt)) return Refusal::cannot_move;
    const bool may_arrive =
        state.workers.has(target) && target != attempt.worker && state.workers[target].usable();
    // A swap would need room for both tasks on both nodes.
    if (!may_arrive || (state.pools.is_packing() && !state.workers[target].idle()))
        return Refusal::target_busy;
    if (!state.has_room_for(attempt.work, state.workers[target])) return Refusal::no_room;
    return std::nullopt;
}

std::optional<Refusal> vet_target(const FarmState& state, const Attempt& attempt, WorkerId id) {
    const Workers& workers = state.workers;
    if (!workers.has(id) || !(workers[id].idle() || workers[id].idle_on_trial()))
        return Refusal::target_busy;
    if (!state.has_time_for(attempt.work, workers[id])) return Refusal::target_busy;
    if (!state.has_room_for(attempt.work, workers[id])) return Refusal::no_room;
    return FarmState::may_take_copy(workers[id], attempt) ? std::nullopt
                                                          : std::optional(Refusal::target_slow);
}

}  // namespace

std::optional<Refusal> vet(const FarmState& state, const Attempt& attempt,
                           const Proposal& proposal) {
    if (proposal.action == Action::move) return vet_move(state, attempt, proposal.target);
    if (attempt.work.tasks.count != 1) return Refusal::is_batch;
    if (!proposal.goes_through_queue()) {
        if (const auto refusal = vet_target(state, attempt, proposal.target)) return refusal;
    }
    if (!state.is_idempotent(attempt.work)) return Refusal::not_idempotent;
    if (state.attempts.is_racing(attempt) &&
        (proposal.action == Action::rerun ||
         state.attempts.racers(attempt) >= proposal.most_attempts))
        return Refusal::enough_attempts;
    if (state.losses.are_too_many_for(attempt.work)) return Refusal::deadly;
    if (attempt.work.failed_copies >= most_failed_copies) return Refusal::copies_failed;
    if (!state.has_time_for(attempt.work)) return Refusal::no_time;
    return std::nullopt;
}

bool is_about_target(Refusal refusal) {
    return refusal == Refusal::target_busy || refusal == Refusal::target_slow ||
           refusal == Refusal::no_room;
}

std::string_view reason_for(Refusal refusal) {
    switch (refusal) {
        case Refusal::not_idempotent:
            return "tasks were not declared --idempotent";
        case Refusal::is_batch:
            return "it runs in a batch with other tasks";
        case Refusal::target_busy:
            return "no worker was free for it";
        case Refusal::target_slow:
            return "the free worker is slow too";
        case Refusal::enough_attempts:
            return "it has as many attempts running as the policy allows";
        case Refusal::deadly:
            return "too many workers have been lost under it";
        case Refusal::copies_failed:
            return "too many of its copies have failed";
        case Refusal::no_time:
            return "another attempt could not end before the time limit";
        case Refusal::cannot_move:
            return "it cannot be halted at a checkpoint now";
        case Refusal::no_room:
            return "the free worker's node has no room for its shape";
    }
    return {};
}

}  // namespace gruppetto
