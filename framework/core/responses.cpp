#include "core/responses.hpp"

#include "core/vetting.hpp"

namespace gruppetto {

bool Responses::propose(const Proposal& proposal) {
    Attempt* const attempt = state_.attempts.find(proposal.attempt);
    if (attempt == nullptr || !attempt->is_live() || !state_.starts_tasks()) return false;
    if (const auto refusal = vet(state_, *attempt, proposal)) {
        refuse(*attempt, proposal, *refusal);
        return false;
    }
    if (proposal.action == Action::move) {
        mover_.start_move(*attempt,
                          {proposal.target, proposal.reason, proposal.evidence, proposal.swaps});
        return true;
    }
    state_.attempts.set_straggler(*attempt, false);
    ++attempt->work.backups;
    if (proposal.goes_through_queue()) {
        rerun_from_queue(*attempt, proposal);
    } else {
        start_backup(*attempt, proposal);
    }
    return true;
}

// A policy may ask after every event, so each reason goes on record once for an attempt.
void Responses::refuse(Attempt& attempt, const Proposal& proposal, Refusal refusal) {
    if (!is_about_target(refusal)) state_.attempts.set_straggler(attempt, false);
    if (attempt.was_refused(refusal) || attempt.is_left_alone()) return;
    attempt.refusals |= static_cast<std::uint16_t>(1U << static_cast<unsigned>(refusal));
    Decision decision = decision_on(attempt, proposal);
    decision.action = Action::refuse;
    decision.reason = reason_for(refusal);
    decision.refusal = refusal;
    decision.proposed = proposal.action;
    orders_.emplace_back(std::move(decision));
}

Decision Responses::decision_on(const Attempt& attempt, const Proposal& proposal) const {
    const WorkerId target = state_.workers.has(proposal.target) ? proposal.target : WorkerId::none;
    return {.time = state_.now,
            .action = proposal.action,
            .worker = attempt.worker,
            .reason = proposal.reason,
            .task = attempt.task(),
            .target = target,
            .evidence = proposal.evidence,
            .expected_seconds = state_.expected_seconds(attempt, state_.workers[target])};
}

void Responses::rerun_from_queue(Attempt& attempt, const Proposal& proposal) {
    orders_.emplace_back(decision_on(attempt, proposal));
    // The silence counts against the task, so the record has to show a loss.
    if (state_.workers[attempt.worker].contact != Contact::heard)
        return outcomes_.write_off(attempt, Outcome::lost);
    Work work = attempt.work;
    work.avoid = attempt.worker;
    outcomes_.cancel(attempt, "it is run again");
    state_.backlog.put_back(work);
}

void Responses::start_backup(Attempt& attempt, const Proposal& proposal) {
    // The only attempt is not given up for one on a worker that may be broken. One on a silent
    // worker stays until it is lost, which the record then shows.
    const bool reruns = proposal.action == Action::rerun &&
                        state_.workers[proposal.target].failures_in_a_row == 0 &&
                        state_.workers[attempt.worker].contact == Contact::heard;
    Decision decision = decision_on(attempt, proposal);
    decision.action = reruns ? Action::rerun : Action::copy;
    orders_.emplace_back(std::move(decision));
    Attempt& backup = dispatcher_.assign(proposal.target, attempt.work);
    attempt.is_continued = attempt.is_continued || backup.continues;
    if (reruns) {
        outcomes_.cancel(attempt, "it is run again elsewhere");
    } else {
        state_.attempts.start_race(attempt, backup);
    }
}

bool Responses::withdraw(AttemptId id, std::string reason, Blame blame) {
    Attempts& attempts = state_.attempts;
    Attempt* const attempt = attempts.find(id);
    if (attempt == nullptr || !attempt->is_live() ||
        state_.workers[attempt->worker].contact != Contact::heard ||
        attempts.audible_racers(*attempt) < 2)
        return false;
    if (blame == Blame::task) {
        for (const AttemptId racer : attempts.race_of(attempt->task())) {
            attempts[racer].task_is_long = true;
            flags_.acquit(attempts[racer].worker, cleared_for_long_task);
        }
    }
    if (blame == Blame::attempt) flags_.acquit(attempt->worker, cleared_for_bad_luck);
    attempts.leave_race(*attempt);
    outcomes_.cancel(*attempt, std::move(reason));
    return true;
}

void Responses::alert(const Attempt& attempt, std::string reason) {
    orders_.emplace_back(
        Decision{state_.now, Action::alert, attempt.worker, std::move(reason), attempt.task()});
}

void Responses::copy_silent_attempts() {
    Attempts& attempts = state_.attempts;
    while (!attempts.awaiting_copy().empty()) {
        Attempt& attempt = attempts[*attempts.awaiting_copy().begin()];
        if (attempts.audible_racers(attempt) == 0 && state_.has_time_for(attempt.work) &&
            !state_.losses.are_too_many_for(attempt.work)) {
            const WorkerId target = state_.backup_target(attempt);
            if (target == WorkerId::none) return;
            start_backup(attempt, {Action::copy, attempt.id, target, "its worker is silent", {}});
        }
        attempts.set_straggler(attempt, false);
        attempts.set_awaiting_copy(attempt.id, false);
    }
}

bool Responses::exclude(WorkerId id, Seconds until, std::string reason) {
    Workers& workers = state_.workers;
    if (!workers.has(id) || workers[id].is(HoldOut::exclusion)) return false;
    const bool leaves_none = workers.usable() <= (workers[id].usable() ? 1U : 0U);
    if (leaves_none || state_.is_starved) return false;
    workers.hold_out(id, HoldOut::exclusion, until);
    orders_.emplace_back(Decision{state_.now, Action::exclude, id, std::move(reason)});
    return true;
}

void Responses::readmit(WorkerId id, std::string reason) {
    if (state_.workers.readmit(id, HoldOut::exclusion))
        orders_.emplace_back(Decision{state_.now, Action::readmit, id, std::move(reason)});
}

void Responses::end_hold_outs(HoldOut how) {
    Seconds due_by = state_.now;
    if (state_.is_starved) due_by = never;
    while (const auto id = state_.workers.due_back(how, due_by)) {
        const char* reason =
            how == HoldOut::bench ? "its time on the bench is up" : "its exclusion has ended";
        if (state_.needs_every_worker()) reason = "no other worker is left";
        state_.workers.readmit(*id, how);
        orders_.emplace_back(Decision{state_.now, Action::readmit, *id, reason});
    }
}

}  // namespace gruppetto
