#include "core/worker_core.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bytes.hpp"

namespace gruppetto {
namespace {

constexpr Seconds longest_report_interval = 60;
constexpr double reports_per_age = 40;     // old tasks report less often
constexpr double least_busy_share = 0.02;  // of a CPU; a runtime's timers use less, even in a hang

}  // namespace

void WorkerCore::skip_pause(Seconds now, Seconds pause) {
    if (!running_) return;
    running_->start = std::min(running_->start + pause, now);
    running_->halting_since += pause;
    running_->stop_at += pause;
    meter_.skip(pause);
    next_look_ = now;
}

void WorkerCore::receive(Seconds now, const ToWorker& message) {
    std::visit(Overloaded{[&](const Assign& batch) { take(now, batch); },
                          [&](const Save& order) { save(now, order); },

                          [&](const Cancel& cancel) {
                              cancel_if([&](AttemptId id) { return id == cancel.attempt; });
                          },
                          [&](const Recall&) {
                              give_back_queue();
                              if (running_) trim(now, false);
                          }},
               message);
    start_next(now);
}

void WorkerCore::take(Seconds now, const Assign& batch) {
    if (batch.attempt < void_before_) {
        driver_.send(Returned{batch.attempt, batch.tasks});
        return;
    }
    queue_.push_back(batch);
    next_look_ = std::min(next_look_, now + timing_.report_period);
}

void WorkerCore::save(Seconds now, const Save& order) {
    if (!running_ || running_->batch.attempt != order.attempt || running_->stopping) return;
    if (order.halt && !std::exchange(running_->halting, true)) running_->halting_since = now;
    running_->stop_at = std::min(running_->stop_at, now + order.patience);
    driver_.ask_for_state(running_->halting);
}

Seconds WorkerCore::lease_of_running(Seconds now) const {
    const bool is_old = running_ && now - running_->start >= timing_.long_lease_age();
    return is_old ? lease_until_ : young_lease_until_;
}

void WorkerCore::renew(Seconds now, const Lease& lease) {
    void_before_ = std::max(void_before_, lease.void_before);
    cancel_if([&](AttemptId id) { return id < void_before_; });
    lease_until_ = std::max(lease_until_, lease.until);
    young_lease_until_ = std::max(young_lease_until_, std::min(lease.until, lease.young_until));
    // A void task that is still being stopped gets no more time.
    const bool runs_void = running_ && running_->batch.attempt < void_before_;
    if (!runs_void) driver_.hold_lease(lease_of_running(now));
    start_next(now);
}

void WorkerCore::meet_new_master(Seconds now) {
    give_back_queue();
    if (running_ && now >= lease_of_running(now)) stop(Ending::stopped);
}

void WorkerCore::cancel_if(auto&& matches) {
    std::erase_if(queue_, [&](const Assign& batch) {
        if (!matches(batch.attempt)) return false;
        driver_.send(Returned{batch.attempt, batch.tasks});
        return true;
    });
    if (running_ && matches(running_->batch.attempt)) stop(Ending::stopped);
}

void WorkerCore::stop(Ending reason) {
    if (running_->stopping) return;
    running_->stopping = reason;
    driver_.stop();
}

void WorkerCore::start_next(Seconds now) {
    if (running_ || now >= young_lease_until_ || !driver_.runner_ready()) return;
    if (!announced_ready_) {
        announced_ready_ = true;
        driver_.send(Availability{true});
    }
    if (queue_.empty()) return;
    if (!driver_.prepare_for(queue_.front())) {
        awaits_runner_ = queue_.front().attempt;
        awaits_runner_until_ = now + timing_.long_lease_age();
        return;
    }
    running_ = Running{
        .batch = queue_.front(), .start = now, .limit = queue_.front().tasks.count, .stopping = {}};
    queue_.erase(queue_.begin());
    meter_.begin_task(running_->batch.step, now);
    next_look_ = now + timing_.report_period;
    driver_.hold_lease(young_lease_until_);
    driver_.start(running_->batch);
}

Seconds WorkerCore::times_out_at() const {
    const Seconds own = running_->batch.timeout;
    return running_->start + (std::isnan(own) ? timing_.timeout : own);
}

Seconds WorkerCore::time_limit() const {
    if (!running_ || running_->stopping) return never;
    return std::min(times_out_at(), running_->stop_at);
}

std::optional<Report> WorkerCore::look(Seconds now) {
    next_look_ = never;
    // Another worker would have to start a runner for it too. But this one's may hang.
    if (!queue_.empty() && queue_.front().attempt == awaits_runner_ && now < awaits_runner_until_) {
        next_look_ = now + timing_.report_period;
        return std::nullopt;
    }
    if (!running_ && !queue_.empty() && announced_ready_) {
        announced_ready_ = false;
        driver_.send(Availability{false});
    }
    // A halting task is making room for the one that waits.
    if (!running_ || !running_->halting || now > running_->halting_since + timing_.lost_after / 10)
        give_back_queue();
    if (!running_ || running_->stopping) return std::nullopt;

    trim(now, true);
    if (now >= time_limit()) {
        stop(now >= times_out_at() ? Ending::timed_out : Ending::stopped);
        return std::nullopt;
    }
    const Seconds age = now - running_->start;
    next_look_ = now + std::max(timing_.report_period,
                                std::min(age / reports_per_age, longest_report_interval));

    const Observation seen = driver_.observe();
    const Seconds cpu = std::max(0.0, seen.batch_cpu_seconds - running_->answered_cpu);
    const Speed speed =
        meter_.observe(now, seen.task_points, seen.moved_at, cpu, time_denied(seen.usage));
    note_activity(age, cpu, seen.bytes_moved);
    running_->peak_bytes =
        std::max({running_->peak_bytes, seen.peak_bytes, seen.usage.resident_bytes});
    return Report{.attempt = running_->batch.attempt,
                  .age = age,
                  .done = seen.done,
                  .total = seen.total,
                  .has_points = meter_.has_points(),
                  .still = now - meter_.last_move(),
                  .longest_gap = meter_.longest_gap(),
                  .quiet = std::min(running_->quiet, now - meter_.last_move()),
                  .cpu_seconds = cpu,
                  .usage = seen.usage,
                  .speed = speed,
                  .phase = seen.phase,
                  .checkpoints = seen.checkpoints,
                  .peak_bytes = running_->peak_bytes};
}

void WorkerCore::note_activity(Seconds age, Seconds cpu_seconds, double bytes_moved) {
    Running& task = *running_;
    const Seconds passed = age - std::exchange(task.age, age);
    const Seconds computed = cpu_seconds - std::exchange(task.cpu_seconds, cpu_seconds);
    const bool moved_bytes = std::exchange(task.bytes_moved, bytes_moved) != bytes_moved;
    task.quiet = moved_bytes || computed > least_busy_share * passed ? 0 : task.quiet + passed;
}

// On a crowded host, waiting for a CPU is the farm's own doing. Time under a quota counts as
// waiting too, so the two are not added.
Seconds WorkerCore::time_denied(const Usage& usage) const {
    const double waited = host_is_crowded_ ? 0 : usage.queue_seconds;
    return std::fmax(waited, usage.throttled_seconds) + usage.stopped_seconds;
}

void WorkerCore::trim(Seconds now, bool overdue) {
    if (running_->trimmed) return;
    running_->trimmed = true;
    if (running_->limit == 1) return;
    const std::uint64_t started = driver_.trim();
    give_back_rest(started, overdue);
    answer_earlier_tasks(now, started - 1, driver_.observe());
}

void WorkerCore::batch_ended(Seconds now, const BatchEnd& end) {
    const Observation& seen = end.last;
    running_->peak_bytes = std::max(running_->peak_bytes, seen.peak_bytes);
    const std::uint64_t succeeded = end.succeeded - running_->answered;
    give_back_rest(end.succeeded + (end.next ? 1 : 0), false);
    if (end.next) answer_earlier_tasks(now, succeeded, seen);

    const double points = seen.batch_points - running_->answered_points;
    const Seconds cpu = seen.batch_cpu_seconds - running_->answered_cpu;
    if (end.next) {
        const bool stopped = *end.next == Ending::stopped;
        answer(1, stopped ? running_->stopping.value_or(*end.next) : *end.next, now, points, cpu);
    } else if (succeeded > 0) {
        if (succeeded == 1) meter_.note(seen.task_points, seen.moved_at);
        answer(succeeded, Ending::succeeded, now, points, cpu);
    }
    running_.reset();
    next_look_ = queue_.empty() ? never : now + timing_.report_period;
    start_next(now);
}

// The runner does not time each task, so the batch's CPU time is shared out by elapsed time.
void WorkerCore::answer_earlier_tasks(Seconds now, std::uint64_t count, const Observation& seen) {
    if (count == 0) return;
    const Seconds end = std::min(std::max(seen.task_start, running_->start), now);
    const double share =
        now > running_->start ? (end - running_->start) / (now - running_->start) : 1;
    answer(count, Ending::succeeded, end, seen.batch_points - seen.task_points,
           share * seen.batch_cpu_seconds);
    meter_.begin_task(running_->batch.step, end);
}

void WorkerCore::answer(std::uint64_t count, Ending ending, Seconds end, double points,
                        Seconds cpu) {
    Running& running = *running_;
    Ended ended{running.batch.attempt,
                running.batch.tasks.part(running.answered, running.answered + count),
                ending,
                running.start,
                end,
                std::max(0.0, cpu),
                unknown,
                {},
                running.peak_bytes};
    if (ending == Ending::succeeded) {
        ended.speed = meter_.finish(end - running.start, points, ended.cpu_seconds);
        if (meter_.has_points()) {
            ended.longest_gap = std::max(meter_.longest_gap(), end - meter_.last_move());
        }
    }
    running.answered += count;
    running.answered_points += points;
    running.answered_cpu += cpu;
    running.start = end;
    driver_.send(ended);
}

void WorkerCore::give_back_rest(std::uint64_t from, bool overdue) {
    if (from >= running_->limit) return;
    driver_.send(Returned{running_->batch.attempt,
                          running_->batch.tasks.part(from, running_->limit), overdue});
    running_->limit = from;
}

void WorkerCore::give_back_queue() {
    // Last first, so that they end up in their old order at the front of the master's queue.
    for (; !queue_.empty(); queue_.pop_back()) {
        driver_.send(Returned{queue_.back().attempt, queue_.back().tasks});
    }
}

}  // namespace gruppetto
