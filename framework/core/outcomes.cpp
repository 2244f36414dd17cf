#include "core/outcomes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

Outcome outcome_of(Ending ending) {
    switch (ending) {
        case Ending::succeeded:
            return Outcome::succeeded;
        case Ending::failed:
            return Outcome::failed;
        case Ending::timed_out:
            return Outcome::timed_out;
        case Ending::out_of_memory:
            return Outcome::out_of_memory;
        case Ending::halted:
            return Outcome::saved;
        default:
            return Outcome::interrupted;
    }
}

bool uses_up_an_attempt(const AttemptFact& fact) {
    return fact.failed_for_good || fact.has_failed();
}

void note_kept_time(const Attempt& attempt, AttemptFact& fact) {
    const bool goes_on = !fact.failed_for_good &&
                         (fact.outcome == Outcome::interrupted || fact.outcome == Outcome::lost ||
                          (fact.outcome == Outcome::cancelled && attempt.is_continued));
    if (goes_on)
        fact.kept_seconds =
            std::clamp(attempt.kept_until - fact.start, 0.0, std::max(fact.seconds(), 0.0));
}

}  // namespace

bool Outcomes::fits(const Attempt& attempt, const Ended& ended) {
    const TaskRange open = attempt.work.tasks;
    const std::uint64_t most = ended.ending == Ending::succeeded ? open.count : 1;
    return ended.tasks.first == open.first && ended.tasks.count - 1 < most;
}

void Outcomes::ended(Attempt& attempt, const Ended& ended, bool lost_a_node) {
    const Worker& worker = state_.workers[attempt.worker];
    state_.losses.forgive(worker.id, attempt.task());
    AttemptFact fact =
        fact_about(attempt, attempt.is_live() ? outcome_of(ended.ending) : Outcome::cancelled);
    if (lost_a_node && attempt.is_live()) fact.outcome = Outcome::lost;
    fact.tasks = ended.tasks;
    fact.peak_bytes = std::max(fact.peak_bytes, ended.peak_bytes);
    fact.cpu_seconds = ended.cpu_seconds;
    const Seconds end = state_.nodes.on_masters_clock(worker.node, ended.end, state_.now);
    fact.start = std::max({end - (ended.end - ended.start), worker.last_end, fact.dispatched});
    fact.end = std::max(end, fact.start);
    state_.workers.change(worker.id, [&](Worker& changed) { changed.last_end = fact.end; });

    Work work = attempt.work;
    work.tasks = ended.tasks;
    note_kept_time(attempt, fact);
    update_checkpoint(attempt, fact, true);
    if (fact.outcome == Outcome::succeeded) {
        record(attempt, fact);
        win(attempt);
        failing_.succeeded(worker.id, work);
    } else if (fact.outcome == Outcome::saved) {
        record(attempt, fact);
        if (!state_.attempts.leave_race(attempt)) mover_.continue_elsewhere(attempt, work);
    } else if (fact.outcome == Outcome::lost) {
        fact.failed_for_good = !put_back_after_loss(attempt, work);
        record(attempt, fact);
    } else if (fact.outcome == Outcome::out_of_memory && put_back_with_more_memory(attempt, work)) {
        record(attempt, fact);
    } else {
        fact.failed_for_good =
            attempt.is_live() &&
            fail_or_put_back(attempt, work, fact.outcome != Outcome::interrupted);
        record(attempt, fact);
    }
    if (attempt.is_on_record()) policy_.ended(state_, attempt, fact);

    TaskRange& open = attempt.work.tasks;
    open = open.part(ended.tasks.count, open.count);
    if (open.count == 0) close(attempt, true);
}

void Outcomes::win(const Attempt& attempt) {
    state_.kept_seats.keep_for_children_of(attempt.work, state_.now);
    for (const AttemptId id : state_.attempts.end_race(attempt.task())) {
        if (id == attempt.id) continue;
        cancel(state_.attempts[id],
               fmt::format("worker {} finished first", number_of(attempt.worker)));
    }
}

// As much more as some node can hold.
bool Outcomes::put_back_with_more_memory(const Attempt& attempt, Work work) {
    if (!work.terms) return false;
    std::vector<Room> rooms;
    for (const Pool& pool : state_.pools.all()) {
        if (pool.has_workers_left(state_.workers)) rooms.push_back(pool.whole);
    }
    const std::uint64_t before = work.shape().memory;
    Terms terms = *work.terms;
    std::uint64_t& memory = terms.shape.memory;
    memory = std::min(2 * before, terms.most_memory);
    constexpr std::uint64_t steps = 8;
    while (memory > before && !could_hold(rooms, terms.shape)) memory -= before / steps + 1;
    if (memory <= before) return false;
    work.terms = std::make_shared<const Terms>(terms);
    if (!state_.attempts.leave_race(attempt, true)) state_.backlog.put_back(work);
    return true;
}

bool Outcomes::put_back_after_loss(const Attempt& attempt, Work work) {
    if (state_.attempts.leave_race(attempt)) return true;
    ++work.losses;
    if (state_.losses.are_too_many_for(work)) {
        failing_.close_case(attempt.task());
        return false;
    }
    state_.backlog.put_back(work);
    return true;
}

bool Outcomes::fail_or_put_back(const Attempt& attempt, const Work& work, bool failed) {
    if (state_.attempts.leave_race(attempt, failed)) {
        // The attempt that still runs decides, but this worker is no place for another copy.
        if (failed)
            state_.workers.change(attempt.worker,
                                  [](Worker& worker) { ++worker.failures_in_a_row; });
        return false;
    }
    if (failed) return !failing_.failed(attempt.worker, work);
    state_.backlog.put_back(work);
    return false;
}

void Outcomes::returned(Attempt& attempt, const Returned& returned) {
    TaskRange& open = attempt.work.tasks;
    if (!open.contains(returned.tasks.first) || returned.tasks.end() != open.end()) return;
    if (returned.tasks == open) state_.losses.forgive(attempt.worker, attempt.task());
    if (attempt.continues) state_.checkpoints.release(attempt);
    if (attempt.is_live() && !state_.attempts.leave_race(attempt)) {
        Work work = attempt.work;
        work.tasks = returned.tasks;
        if (work.attempts == attempt.number) --work.attempts;  // it never started
        state_.backlog.put_back(work);
    }
    open.count -= returned.tasks.count;
    if (open.count == 0) close(attempt, true);
}

void Outcomes::cancel(Attempt& attempt, std::string reason) {
    const Worker& worker = state_.workers[attempt.worker];
    orders_.emplace_back(Decision{.time = state_.now,
                                  .action = Action::cancel,
                                  .worker = worker.id,
                                  .reason = std::move(reason),
                                  .task = attempt.task(),
                                  .evidence = attempt.overdue.value_or(worker.evidence)});
    state_.attempts.begin_cancelling(attempt);
    if (worker.contact == Contact::heard) {
        orders_.emplace_back(Tell{worker.id, Cancel{attempt.id}});
    } else {
        write_off(attempt, Outcome::cancelled);
    }
}

void Outcomes::write_off(Attempt& attempt, Outcome outcome) {
    const Worker& worker = state_.workers[attempt.worker];
    const LeaseHolder& lease = state_.nodes.lease_of(worker);
    Work& work = attempt.work;
    if (outcome == Outcome::lost && lease.left_by_master) outcome = Outcome::interrupted;
    AttemptFact fact = fact_about(attempt, attempt.is_live() ? outcome : Outcome::cancelled);
    const bool is_over = worker.contact == Contact::lost;
    if (!is_over) strays_end_ = std::max(strays_end_, lease.lost_at);
    if (fact.outcome == Outcome::lost && work.tasks.count > 1) {
        // Any of its tasks may be the cause. Smaller batches narrow that down to one.
        constexpr std::uint64_t parts = 64;
        work.largest_batch = std::max<std::uint64_t>(work.tasks.count / parts, 1);
        work.lost_in_batch = true;
        state_.losses.note(work.tasks, worker.id);
    }
    // A stop records attempts on silent workers as interrupted, so the count may be too high then.
    fact.failed_for_good =
        fact.outcome == Outcome::lost && is_over && state_.phase < RunPhase::stopping &&
        state_.losses.are_too_many_for(work) && !state_.attempts.is_racing(attempt);
    note_kept_time(attempt, fact);
    update_checkpoint(attempt, fact, is_over);
    record(attempt, fact);
    if (attempt.is_on_record()) policy_.ended(state_, attempt, fact);
    if (fact.failed_for_good) {
        failing_.close_case(attempt.task());
    } else if (attempt.is_live() && !state_.attempts.leave_race(attempt)) {
        state_.backlog.put_back(work);
    }
    if (!is_over) unsent_cancels_[worker.id].push_back(attempt.id);
    close(attempt, is_over);
}

void Outcomes::close(Attempt& attempt, bool is_over) {
    if (is_over) state_.pools.release(state_.workers[attempt.worker], attempt.id);
    state_.attempts.close(attempt);
}

// As far as the master can tell without word from the worker.
AttemptFact Outcomes::fact_about(const Attempt& attempt, Outcome outcome) const {
    AttemptFact fact{.id = attempt.id,
                     .tasks = attempt.work.tasks,
                     .number = attempt.number,
                     .worker = attempt.worker,
                     .outcome = outcome,
                     .copy = attempt.copy,
                     .dispatched = attempt.dispatched,
                     .start = attempt.dispatched,
                     .end = state_.now,
                     .memory_limit = attempt.work.shape().memory,
                     .cpus = state_.pools.is_packing() ? attempt.work.shape().all_cpus() : 0};
    if (attempt.report) {
        fact.start = std::max(fact.start, attempt.reported_at - attempt.report->age);
        fact.cpu_seconds = attempt.report->cpu_seconds;
        fact.usage = attempt.report->usage;
        fact.peak_bytes = attempt.report->peak_bytes;
    }
    return fact;
}

// Due before the task is queued again. `is_over` if the attempt's processes are surely gone.
void Outcomes::update_checkpoint(const Attempt& attempt, const AttemptFact& fact, bool is_over) {
    if (fact.outcome == Outcome::succeeded) {
        state_.checkpoints.drop(attempt.task());
    } else if (uses_up_an_attempt(fact)) {
        // The state may be what made it fail.
        if (state_.checkpoints.drop(attempt.task()))
            orders_.emplace_back(DropState{attempt.task()});
    } else if (is_over) {
        state_.checkpoints.release(attempt);
    }
}

void Outcomes::record(const Attempt& attempt, const AttemptFact& fact) {
    if (!attempt.is_on_record()) return;
    orders_.emplace_back(fact);
    made_progress_ = made_progress_ || fact.is_final() || uses_up_an_attempt(fact);
    if (!fact.failed_for_good || !state_.settings.fail_fast) return;
    failed_fast_ = true;
    state_.phase = std::max(state_.phase, RunPhase::draining);
}

void Outcomes::contact_changed(const ContactChange& change) {
    state_.workers.change(change.worker, [&](Worker& worker) { worker.contact = change.contact; });
    const Worker& worker = state_.workers[change.worker];
    if (change.contact == Contact::heard) rejoin(worker);
    if (change.contact == Contact::silent) fall_silent(worker);
    if (change.contact == Contact::lost) lose(worker, change.agent_has_ended);
}

void Outcomes::restarted(WorkerId id, bool was_killed) {
    state_.workers.change(id, [](Worker& worker) {
        worker.contact = Contact::heard;
        worker.ready = false;
    });
    if (!was_killed) return rejoin(state_.workers[id]);
    state_.losses.settle(id);
    orders_.emplace_back(Decision{state_.now, Action::restart, id, "its agent was started again"});
}

void Outcomes::rejoin(const Worker& worker) {
    state_.losses.forgive(worker.id);
    orders_.emplace_back(Decision{state_.now, Action::rejoin, worker.id, "it answers again"});
    for (const AttemptId id : worker.attempts) state_.attempts.set_awaiting_copy(id, false);
    if (const auto unsent = unsent_cancels_.extract(worker.id); !unsent.empty()) {
        for (const AttemptId id : unsent.mapped())
            orders_.emplace_back(Tell{worker.id, Cancel{id}});
    }
    if (state_.phase != RunPhase::running || worker.leaving)
        orders_.emplace_back(Tell{worker.id, Recall{}});
}

void Outcomes::fall_silent(const Worker& worker) {
    orders_.emplace_back(
        Decision{state_.now, Action::silent, worker.id, "its heartbeat has stopped"});
    const bool blames_tasks = !state_.nodes.lease_of(worker).left_by_master;
    for (const AttemptId id : std::vector(worker.attempts)) {
        Attempt& attempt = state_.attempts[id];
        if (attempt.is_live() && blames_tasks && attempt.work.tasks.count == 1)
            state_.losses.note(attempt.work.tasks, worker.id);
        if (!state_.is_idempotent(attempt.work) || !attempt.is_on_record()) continue;
        // Waiting for its checkpoint beats starting over.
        if (state_.checkpoints.is_folder_held_by(attempt)) continue;
        if (attempt.is_live() && state_.losses.are_too_many_for(attempt.work)) continue;
        if (attempt.is_live() && attempt.report) {
            state_.attempts.set_awaiting_copy(id, true);
        } else {
            write_off(attempt, Outcome::lost);  // too young to be worth a race
        }
    }
}

void Outcomes::lose(const Worker& worker, bool agent_has_ended) {
    const Seconds silence = state_.now - state_.nodes.lease_of(worker).last_heard;
    orders_.emplace_back(
        Decision{state_.now, Action::lost, worker.id,
                 agent_has_ended ? "its agent has ended"
                                 : fmt::format("no heartbeat for {}", format_duration(silence))});
    while (!worker.attempts.empty())
        write_off(state_.attempts[worker.attempts.back()], Outcome::lost);
    state_.pools.release_all(worker);
    unsent_cancels_.erase(worker.id);  // its next lease voids those attempts
    state_.baselines.forget(worker.id);
}

}  // namespace gruppetto
