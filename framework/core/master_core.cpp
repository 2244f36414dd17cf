#include "core/master_core.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {

MasterCore::MasterCore(const FarmSettings& settings, std::unique_ptr<Policy> policy)
    : policy_(std::move(policy)), state_(settings, policy_->outlier_settings()) {}

NodeId MasterCore::enrol(Seconds now, const std::string& host, WorkerRange workers,
                         const std::string& processor, const Supply& supply) {
    const NodeId node = state_.nodes.enrol(now, host, workers.list(), processor);
    const HostId host_id = state_.nodes[node].host;
    const PoolId pool = state_.pools.enrol(host_id, workers.list(), supply);
    for (const WorkerId id : workers.list()) state_.workers.enrol(id, node, host_id, pool);
    return node;
}

void MasterCore::restart(Seconds now, NodeId node, bool was_killed) {
    advance_to(now);
    state_.nodes.lose(node, was_killed, contact_changes_);
    apply_contact_changes();
    succession_.review();
    state_.nodes.restart(now, node, state_.attempts.next_id());
    for (const WorkerId id : state_.nodes[node].workers) outcomes_.restarted(id, was_killed);
    schedule(Event::news);
}

void MasterCore::let_leave(Seconds now, NodeId node, RunPhase phase, std::string reason) {
    advance_to(now);
    departures_.begin(node, phase, std::move(reason));
    schedule(Event::news);
}

void MasterCore::expect_strays(Seconds now, Strays strays) {
    advance_to(now);
    succession_.expect(std::move(strays));
}

void MasterCore::offer(Seconds now, NodeId node, Offer offer) {
    advance_to(now);
    succession_.offer(node, std::move(offer));
    schedule(Event::news);
}

void MasterCore::move_deadline(Seconds now, Seconds end) {
    advance_to(now);
    set_deadline(end);
    state_.backlog.reconsider_all();
    schedule(Event::news);
}

// Time in which the master did not run is no evidence against a node or a task: the whole job may
// have been suspended. Policies judge again once fresh reports can have come.
void MasterCore::advance_to(Seconds now) {
    state_.now = now;
    const Seconds silence = state_.nodes.silence_limit();
    if (!(now - last_tick_ > silence / 2)) return;
    const Seconds away = now - std::exchange(last_tick_, now);
    caught_up_at_ = now + std::min(away, silence);
    stop_ends_at_ += away;
    if (state_.awaits_predecessor) succession_.excuse_absence(away);
    state_.nodes.excuse_absence(now, away);
    state_.attempts.excuse_absence(now, away);
}

bool MasterCore::apply_contact_changes() {
    if (contact_changes_.empty()) return false;
    for (const ContactChange& change : contact_changes_) outcomes_.contact_changed(change);
    contact_changes_.clear();
    return true;
}

// Packed tasks cannot wait at their workers, and policies have less say. So once all kernels with
// shapes have ended, and nothing else is under way, the farm goes back to a task for each worker.
void MasterCore::pack_if_wanted(const std::vector<Work>& job) {
    const auto has_shape = [](const Work& work) {
        return work.has_terms_from(Terms::Source::task_options);
    };
    if (std::ranges::any_of(job, has_shape)) {
        packs_for_kernels_ = true;
        begin_packing();
    } else if (packs_for_kernels_ && state_.all_answered()) {
        state_.pools.end_packing_if_unused();
        packs_for_kernels_ = state_.pools.is_packing();
        state_.is_starved = false;
    }
}

void MasterCore::submit(Seconds now, std::vector<Work> job) {
    advance_to(now);
    pack_if_wanted(job);
    state_.checkpoints.split(job);
    policy_->submitted(state_, job, responses_);
    for (const Work& work : job) state_.backlog.add(work);
    succession_.note_new_work();
    schedule(Event::news);
}

void MasterCore::committed(Seconds now, TaskNumber task) {
    if (!state_.kept_seats.give_up(task)) return;
    advance_to(now);
    schedule(Event::news);
}

void MasterCore::reorder(const std::function<void(Work&)>& update) {
    state_.backlog.reorder(update);
    state_.attempts.reorder(update);
}

void MasterCore::cancel(Seconds now, TaskNumber task) {
    advance_to(now);
    if (!abandon(TaskSet(std::vector{task}), "the program cancelled it"))
        state_.backlog.cancel(task);
    schedule(Event::news);
}

void MasterCore::withdraw(Seconds now, const TaskSet& tasks, const std::string& reason) {
    advance_to(now);
    state_.backlog.withdraw(tasks);
    abandon(tasks, reason);
    schedule(Event::news);
}

// Stops their attempts and forgets their checkpoints. Returns whether any was under way.
bool MasterCore::abandon(const TaskSet& tasks, const std::string& reason) {
    each_task(tasks.ranges(), [this](TaskNumber task) {
        failing_.close_case(task);
        if (state_.checkpoints.drop(task)) orders_.emplace_back(DropState{task});
    });
    std::set<AttemptId> running;
    for (const auto& [id, attempt] : state_.attempts.all()) {
        if (attempt.is_live() && tasks.contains(attempt.task())) running.insert(id);
    }
    for (const AttemptId id : running) {
        state_.attempts.end_race(state_.attempts[id].task());
        outcomes_.cancel(state_.attempts[id], reason);
    }
    return !running.empty();
}

// Attempts that are under way were given a worker each, and now hold its share.
void MasterCore::begin_packing() {
    if (state_.pools.is_packing()) return;
    state_.pools.begin_packing();
    for (const Worker& worker : state_.workers.all()) {
        for (const AttemptId id : worker.attempts) {
            const Grant share = state_.pools.share_of(worker.id, state_.attempts[id].work.shape());
            state_.pools.hold(worker, id, share, unknown);
        }
    }
}

void MasterCore::receive(Seconds now, NodeId from, const Heartbeat& heartbeat) {
    if (state_.nodes[from].phase == RunPhase::closed) return;
    advance_to(now);
    Seconds busy_since = now;
    for (const WorkerId id : state_.nodes[from].workers) {
        busy_since = std::min(busy_since, state_.workers[id].busy_since);
        note_long_attempts(state_.workers[id]);
        // In a large farm the attempts are out of cache. This lets the waits for them overlap.
        __builtin_prefetch(state_.attempts.first_on(id));
    }
    orders_.emplace_back(GrantLeases{
        from, state_.nodes.renew(now, from, heartbeat, now - busy_since, contact_changes_)});
    const bool is_news = apply_contact_changes();
    for (const auto& [worker, report] : heartbeat.reports) {
        if (state_.workers.has(worker) && state_.workers[worker].node == from) on(worker, report);
    }
    schedule(is_news ? Event::news : Event::routine);
}

// Well before their leases grow, so that the journal has them by then.
void MasterCore::note_long_attempts(const Worker& worker) {
    const Seconds dispatched_by = state_.now - state_.settings.timing.long_lease_age() / 2;
    if (worker.busy_since > dispatched_by) return;
    for (const AttemptId id : worker.attempts) {
        Attempt& attempt = state_.attempts[id];
        if (attempt.dispatched <= dispatched_by && !std::exchange(attempt.is_known_as_long, true))
            orders_.emplace_back(LongAttempt{worker.id, attempt.work.tasks});
    }
}

void MasterCore::receive(Seconds now, WorkerId from, const ToMaster& message) {
    if (!state_.workers.has(from) ||
        state_.nodes[state_.workers[from].node].phase == RunPhase::closed)
        return;
    advance_to(now);
    state_.nodes.hear(now, state_.workers[from].node, contact_changes_);
    const bool is_news = apply_contact_changes();
    std::visit([&](const auto& content) { this->on(from, content); }, message);
    schedule(std::holds_alternative<Probe>(message) && !is_news ? Event::routine : Event::news);
    const auto* ended = std::get_if<Ended>(&message);
    if (ended != nullptr && ended->ending == Ending::succeeded) dispatcher_.prefetch(from);
}

// Here and below: whatever a worker says of an attempt that was written off is stale.
void MasterCore::on(WorkerId worker, const Report& report) {
    Attempt* const attempt = state_.attempts.find_on(worker, report.attempt);
    if (attempt == nullptr || attempt->work.tasks.count != 1) return;
    attempt->report = report;
    attempt->reported_at = state_.now;
    if (!attempt->is_live()) return;
    policy_->reported(*attempt);
    if (report.checkpoints) mover_.save_if_due(*attempt);
    flags_.judge_report(*attempt);
}

void MasterCore::on(WorkerId worker, const Availability& availability) {
    state_.workers.change(worker, [&](Worker& changed) { changed.ready = availability.ready; });
}

void MasterCore::on(WorkerId worker, const Probe& probe) {
    if (first_probe_at_ == never) {
        first_probe_at_ = state_.now;
        state_.awaits_probes = policy_->waits_for_probes();
    }
    const bool is_first = std::isnan(state_.workers[worker].first_probe.cpu);
    flags_.note_probe(worker, probe);
    // A worker that comes late is about to get its first task too.
    if (is_first && !state_.awaits_probes) flags_.review_probes_if_due();
}

void MasterCore::on(WorkerId worker, const Saved& saved) {
    Attempt* const attempt = state_.attempts.find_on(worker, saved.attempt);
    if (attempt == nullptr) return;
    has_saved_ = mover_.saved(*attempt, saved) || has_saved_;
}

void MasterCore::on(WorkerId worker, const Ended& ended) {
    Attempt* const attempt = state_.attempts.find_on(worker, ended.attempt);
    if (attempt == nullptr) return state_.pools.release(state_.workers[worker], ended.attempt);
    if (Outcomes::fits(*attempt, ended) && !gangs_.take(*attempt, ended))
        conclude(*attempt, ended, false);
}

void MasterCore::review_gangs(bool at_close) {
    for (const auto& [ended, lost_a_node] : gangs_.review(at_close))
        conclude(state_.attempts[ended.attempt], ended, lost_a_node);
}

void MasterCore::conclude(Attempt& attempt, const Ended& ended, bool lost_a_node) {
    if (attempt.is_live() && ended.ending == Ending::succeeded && !attempt.continues)
        learn_from(attempt, ended);
    const bool was_overtaken = !attempt.is_live() && attempt.work.backups > 0;
    if (was_overtaken && ended.end - ended.start > state_.typical_seconds(attempt.work))
        flags_.note_finished(attempt, ended);
    outcomes_.ended(attempt, ended, lost_a_node);
}

void MasterCore::learn_from(const Attempt& attempt, const Ended& ended) {
    const StepId step = attempt.work.step;
    state_.baselines.finished(step, attempt.work.size, ended);
    state_.backlog.reconsider(step);
    dispatcher_.learn_pace(attempt.worker, step, ended);
    flags_.judge_short_tasks(attempt.worker, step, ended.speed);
    flags_.note_finished(attempt, ended);
}

void MasterCore::on(WorkerId worker, const Returned& returned) {
    Attempt* const attempt = state_.attempts.find_on(worker, returned.attempt);
    if (attempt == nullptr) return state_.pools.release(state_.workers[worker], returned.attempt);
    if (returned.overdue) dispatcher_.forget_paces();
    outcomes_.returned(*attempt, returned);
}

void MasterCore::tick(Seconds now) {
    advance_to(now);
    last_tick_ = now;
    state_.nodes.check_silence(now, state_.attempts.next_id(), contact_changes_);
    apply_contact_changes();
    departures_.review();
    if (state_.awaits_predecessor) succession_.review();
    flags_.review();
    if (!state_.backlog.has_queued()) state_.backlog.drop_cancelled();
    if (state_.starts_tasks() && !is_catching_up() && !awaits_probes())
        policy_->tick(state_, responses_);
    schedule(Event::tick);
}

bool MasterCore::awaits_probes() {
    constexpr Seconds longest_wait = 0.02;
    if (!state_.awaits_probes) return false;
    state_.awaits_probes = state_.workers.usable() < state_.workers.enrolled() &&
                           state_.now < first_probe_at_ + longest_wait;
    if (!state_.awaits_probes) flags_.review_probes();
    return state_.awaits_probes;
}

void MasterCore::schedule(Event event) {
    const Workers& workers = state_.workers;
    const Backlog& backlog = state_.backlog;
    if (state_.awaits_predecessor) succession_.review();
    if (event != Event::routine) review_gangs(false);
    responses_.end_hold_outs(HoldOut::exclusion);
    if (event != Event::routine)
        failing_.review_trials(event == Event::tick || state_.all_answered());
    responses_.end_hold_outs(HoldOut::bench);
    if (state_.all_answered()) failing_.close_cases();
    if (!state_.starts_tasks() || awaits_probes()) return;

    if (backlog.has_queued() && !workers.idle().empty())
        policy_->before_dispatch(state_, responses_);
    dispatch(event);
    responses_.copy_silent_attempts();
    if (is_catching_up() || (workers.idle().empty() && workers.idle_on_trial().empty())) return;

    const std::size_t retries = backlog.retries().size();
    policy_->consider(state_, responses_);
    // The policy may have queued a task again, or readmitted a worker.
    dispatch(backlog.retries().size() > retries ? Event::news : Event::routine);
}

void MasterCore::dispatch(Event event) {
    if (state_.uses_packer()) {
        if (event != Event::routine) packer_.dispatch(event == Event::tick);
        return;
    }
    if (event != Event::routine) dispatcher_.dispatch_retries();
    dispatcher_.dispatch_queued();
}

void MasterCore::drain(Seconds now) {
    advance_to(now);
    if (state_.phase != RunPhase::running) return;
    state_.phase = RunPhase::draining;
    departures_.drain_all();
}

// It waits a while, as a node may come back, or join.
bool MasterCore::lacks_nodes() const {
    const Backlog& backlog = state_.backlog;
    return state_.uses_packer() && (backlog.has_queued() || !backlog.retries().empty()) &&
           state_.now > packer_.stuck_since() + 2 * state_.settings.timing.lost_after;
}

std::optional<RunEnd::Cause> MasterCore::reason_to_stop() const {
    using Cause = RunEnd::Cause;
    const Backlog& backlog = state_.backlog;
    const bool none_runs = state_.attempts.live() == 0;
    if (outcomes_.has_failed_fast()) return Cause::task_failed;
    if (none_runs && !backlog.postponed().empty() && !backlog.has_queued() &&
        backlog.retries().empty() && !state_.to_come.is_imminent)
        return Cause::out_of_time;
    if (none_runs && lacks_nodes()) return Cause::workers_lost;
    if (state_.workers.enrolled() > 0 && state_.workers.not_lost() == 0) return Cause::workers_lost;
    if (none_runs && state_.phase == RunPhase::draining) return Cause::drained;
    return std::nullopt;
}

void MasterCore::stop(Seconds now) {
    advance_to(now);
    flags_.review_finished_tasks();
    state_.phase = RunPhase::stopping;
    stop_ends_at_ = now + departures_.time_to_stop();
    succession_.review();
    if (!hands_over_) departures_.stop_all();
}

void MasterCore::hand_over(Seconds now) {
    hands_over_ = true;
    stop(now);
}

bool MasterCore::has_stopped() const {
    return is_stop_overdue() ||
           (hands_over_ ? !departures_.is_any_stopping() : state_.attempts.all().empty());
}

void MasterCore::close(Seconds now) {
    advance_to(now);
    review_gangs(true);
    state_.phase = RunPhase::closed;
    if (hands_over_) return;
    for (const Worker& worker : state_.workers.all()) {
        while (!worker.attempts.empty())
            outcomes_.write_off(state_.attempts[worker.attempts.back()], Outcome::interrupted);
    }
}

}  // namespace gruppetto
