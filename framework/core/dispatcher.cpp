#include "core/dispatcher.hpp"

#include <algorithm>

namespace gruppetto {
namespace {

constexpr double batch_growth = 8;

}  // namespace

void Dispatcher::dispatch_queued() {
    const auto& idle = state_.workers.idle();
    while (state_.backlog.prepare_next() && !idle.empty()) {
        const WorkerId id = idle.begin()->id;
        if (state_.has_time_for(state_.backlog.next(), state_.workers[id])) {
            assign_batch(id);
        } else if (!place_last(id)) {  // where tasks have sizes, the last are the smallest
            state_.workers.change(id, [](Worker& worker) { worker.short_of_time = true; });
        }
    }
}

void Dispatcher::dispatch_retries() {
    Backlog& backlog = state_.backlog;
    while (backlog.prepare_next_retry() && !state_.workers.idle().empty()) {
        if (const WorkerId id = worker_for_retry(backlog.retries().front()); id != WorkerId::none) {
            assign(id, backlog.take_retry());
        } else if (!backlog.pass_over_last_chances()) {
            return;
        }
    }
}

WorkerId Dispatcher::worker_for_retry(const Work& work) const {
    const Workers& workers = state_.workers;
    const bool has_queued = state_.backlog.has_queued();
    const std::size_t succeeding = workers.usable_with(LastResult::success);
    const bool all_failing = succeeding + workers.usable_with(LastResult::none) == 0;
    const bool needs_good_worker = work.recheck && succeeding > 0;
    const bool last_chance = state_.losses.has_last_chance(work);
    // The last worker is not put at stake while other work waits for it.
    if (last_chance && workers.not_lost() == 1 && has_queued) return WorkerId::none;
    WorkerId fallback = WorkerId::none;
    for (const Workers::IdleKey& idle : workers.idle()) {
        const Worker& worker = workers[idle.id];
        if ((last_chance && runs_last_chance(worker.host)) || !state_.has_time_for(work, worker) ||
            !state_.has_room_for(work, worker))
            continue;
        if (needs_good_worker) {
            if (worker.last_result == LastResult::success) return worker.id;
            continue;
        }
        const bool elsewhere = worker.id != work.avoid;
        const bool failing = worker.last_result == LastResult::failure;
        if (elsewhere && (all_failing || !failing)) return worker.id;
        // One slip of a good worker is no reason to leave it idle. But it may just have broken,
        // so it does not get the last try of the task that it failed.
        const bool last_try_here = !elsewhere && work.failures >= state_.retries_of(work);
        const bool good =
            !failing || (worker.ever_succeeded && worker.failures_in_a_row <= 1 && !last_try_here);
        if (all_failing || (good && !has_queued)) fallback = worker.id;
    }
    return fallback;
}

// A host runs one such task at a time, or the one that takes it down would fail the others too.
bool Dispatcher::runs_last_chance(HostId host) const {
    return std::ranges::any_of(state_.attempts.last_chances(), [&](AttemptId id) {
        const Attempt& attempt = state_.attempts[id];
        return attempt.is_live() && state_.workers[attempt.worker].host == host;
    });
}

std::uint64_t Dispatcher::batch_size(WorkerId id, const Work& work) {
    const Worker::Pace& pace = state_.workers[id].pace;
    if (pace.step != work.step || pace.epoch != pace_epoch_) {
        // Where short tasks of two steps take turns, the worker goes on holding its next one.
        const bool stays_short =
            pace.short_tasks && pace.epoch == pace_epoch_ &&
            state_.baselines.typical_seconds(work.step) < state_.settings.timing.report_period / 2;
        state_.workers.change(id, [&](Worker& worker) {
            worker.pace = {work.step, pace_epoch_, 1, stays_short};
        });
    }
    const std::uint64_t fair_share = state_.backlog.queued_tasks() / (2 * state_.workers.usable());
    return std::max<std::uint64_t>(std::min({pace.batch, work.largest_batch, fair_share}), 1);
}

void Dispatcher::assign_batch(WorkerId id) {
    assign(id, state_.backlog.take(batch_size(id, state_.backlog.next())));
}

bool Dispatcher::may_place(std::size_t index, WorkerId id) const {
    const Backlog& backlog = state_.backlog;
    return state_.starts_tasks() && !state_.uses_packer() && state_.workers.has(id) &&
           state_.workers[id].idle() && backlog.has_queued() && backlog.retries().empty() &&
           index < backlog.next_ranges().size() &&
           backlog.may_start(backlog.next_ranges()[index]) &&
           state_.has_time_for(backlog.next_ranges()[index], state_.workers[id]);
}

bool Dispatcher::place(std::size_t index, WorkerId id) {
    if (!may_place(index, id)) return false;
    state_.backlog.bring_forward(index);
    assign_batch(id);
    return true;
}

bool Dispatcher::place_last(WorkerId id) {
    Backlog& backlog = state_.backlog;
    if (!backlog.has_queued() || !may_place(backlog.next_ranges().size() - 1, id)) return false;
    assign(id, backlog.take_last(batch_size(id, backlog.next_ranges().back())));
    return true;
}

bool Dispatcher::place_ahead(WorkerId id, std::uint64_t passed) {
    Backlog& backlog = state_.backlog;
    if (!may_place(0, id) || batch_size(id, backlog.next()) > 1) return false;
    backlog.split_after(passed + 1);
    const std::optional<std::size_t> index = backlog.split_after(passed);
    return index && place(*index, id);
}

void Dispatcher::prefetch(WorkerId id) {
    // A worker would start what it holds before the master has heard of a failure.
    if (state_.settings.fail_fast || state_.pools.is_packing()) return;
    const Worker& worker = state_.workers[id];
    if (!state_.starts_tasks() || !worker.usable() || worker.attempts.empty() ||
        !worker.pace.short_tasks || state_.attempts.last_chances().contains(worker.attempts[0]))
        return;
    if (worker.seems_slow()) return;  // the policy may want a say in what it gets
    Backlog& backlog = state_.backlog;
    while (backlog.retries().empty() && backlog.prepare_next() &&
           state_.has_time_for(backlog.next(), worker)) {
        const std::uint64_t held = worker.attempts.size();
        const bool has_room = held <= std::min(worker.pace.batch, backlog.next().most_held);
        if (!has_room || backlog.queued_tasks() <= held * state_.workers.usable()) return;
        assign_batch(id);
    }
}

void Dispatcher::learn_pace(WorkerId id, StepId step, const Ended& ended) {
    const Seconds period = state_.settings.timing.report_period;
    const auto count = static_cast<double>(ended.tasks.count);
    const Seconds per_task = std::max((ended.end - ended.start) / count, 1e-9);
    state_.workers.change(id, [&](Worker& worker) {
        Worker::Pace& pace = worker.pace;
        if (pace.step != step) {
            pace.short_tasks = pace.short_tasks && per_task < period / 2;
            return;
        }
        const double ceiling = std::max(static_cast<double>(pace.batch), batch_growth * count);
        pace.batch = static_cast<std::uint64_t>(std::clamp(period / 10 / per_task, 1.0, ceiling));
        pace.short_tasks = per_task < period / 2;
    });
}

Attempt& Dispatcher::assign(WorkerId worker, const Work& work) {
    if (!state_.pools.is_packing()) return assign(worker, work, {});
    const Shape& shape = work.shape();
    return assign(worker, work,
                  state_.room_for(work, state_.workers[worker]).grant(shape, shape.ranks));
}

Attempt& Dispatcher::assign(WorkerId worker, const Work& work, const Grant& grant) {
    Attempt& attempt =
        state_.attempts.open(state_.now, worker, work, state_.losses.has_last_chance(work));
    attempt.continues = state_.checkpoints.take(attempt);
    tell(attempt, grant);
    return attempt;
}

std::uint64_t Dispatcher::assign_front(WorkerId worker, const Work& work) {
    Work batch = work;
    if (work.tasks.count > 1)
        batch.tasks.count = std::min(work.tasks.count, batch_size(worker, work));
    return assign(worker, batch).work.tasks.count;
}

AttemptId Dispatcher::assign_host(WorkerId worker, AttemptId lead, Grant grant) {
    grant.only_hosts = true;
    const Attempt& host = state_.attempts.open_host(state_.now, worker, state_.attempts[lead]);
    tell(host, grant);
    return host.id;
}

void Dispatcher::tell(const Attempt& attempt, const Grant& grant) {
    const Work& work = attempt.work;
    const Worker& worker = state_.workers[attempt.worker];
    if (!grant.empty())
        state_.pools.hold(worker, attempt.id, grant, state_.latest_end_of(work, worker));
    if (!work.is_of_graph()) state_.pools.note_runner(worker.id, grant);
    Assign assign{attempt.id,        work.tasks, work.step, attempt.number,
                  attempt.continues, unknown,    grant};
    if (work.terms) assign.timeout = work.terms->timeout;
    if (work.terms && !attempt.is_live()) assign.timeout = never;
    orders_.emplace_back(Tell{worker.id, std::move(assign)});
}

}  // namespace gruppetto
