#include "core/failing_workers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::uint64_t proofs_to_bench = 2;
constexpr double typical_tasks_on_bench = 10;
// How long a caller waits for a failure that may be its worker's. Before a trial, this lets a
// broken worker fail its next tasks too. During one, it lets a free worker test them.
constexpr Seconds doubt_before_trial = 0.1;
constexpr Seconds doubt_on_trial = 0.5;
// A worker whose trial was cut short is kept from a queue that is longer, or it might fail it all.
constexpr std::uint64_t long_queue = 8;

}  // namespace

void FailingWorkers::succeeded(WorkerId id, const Work& work) {
    const Worker& worker = state_.workers[id];
    if (const auto found = cases_.find(work.tasks.first); found != cases_.end()) {
        for (const WorkerId accused : found->second.accused) {
            if (accused != worker.id) ++records_[accused].proofs;
        }
        close_case(work.tasks.first);
    }
    if (worker.failures_in_a_row > 0 || worker.last_result != LastResult::success) {
        if (worker.on_trial) release(worker);
        drop_cases(worker);
        records_.erase(worker.id);
    }
    state_.workers.change(id, [](Worker& changed) {
        changed.failures_in_a_row = 0;
        changed.last_result = LastResult::success;
        changed.ever_succeeded = true;
    });
    task_just_succeeded_ = true;
}

bool FailingWorkers::failed(WorkerId id, Work work) {
    const Worker& worker = state_.workers[id];
    const TaskNumber task = work.tasks.first;
    Case& failure = cases_[task];
    // A recheck is final wherever it fails: a copy or rerun may have taken it from the good worker.
    const bool task_at_fault =
        work.recheck || (work.avoid != WorkerId::none && work.avoid != worker.id &&
                         worker.last_result == LastResult::success);
    // A batch that was under way when its worker was benched fails for free.
    const std::uint32_t excused_failures =
        std::exchange(failure.excused_failures, 0) + (worker.is(HoldOut::bench) ? 1 : 0);
    work.failures = work.failures + 1 - std::min(excused_failures, work.failures + 1);
    const bool retry = work.failures <= state_.retries_of(work);
    if (work.recheck) failures_for_trial_ *= 2;
    work.recheck = false;
    work.backups = 0;
    work.avoid = worker.id;
    failure.work = work;
    failure.failed_for_good = !retry;
    if (retry) state_.backlog.retry_last(work);

    if (task_at_fault) {
        for (const WorkerId accused : std::vector(failure.accused)) {
            if (state_.workers[accused].on_trial) release(state_.workers[accused]);
        }
        close_case(task);
        return retry;
    }
    state_.workers.change(id, [](Worker& changed) {
        changed.last_result = LastResult::failure;
        ++changed.failures_in_a_row;
    });
    Record& record = records_[worker.id];
    if (record.open_cases.insert(task).second) failure.accused.push_back(worker.id);
    const bool was_suspect =
        record.bench_seconds > 0 ||
        (record.recess_seconds > 0 && state_.backlog.queued_tasks() > long_queue);
    const bool suspect =
        was_suspect || record.open_cases.size() + record.proofs >= failures_for_trial_;
    if (suspect && !worker.is(HoldOut::bench)) set_on_trial(id, true);
    return retry;
}

void FailingWorkers::review_trials(bool all) {
    constexpr std::size_t few = 8;
    all = all || state_.needs_every_worker();
    for (std::size_t left = all ? on_trial_.size() : std::min(few, on_trial_.size());
         left > 0 && !on_trial_.empty(); --left) {
        const auto next = on_trial_.upper_bound(last_reviewed_);
        last_reviewed_ = next == on_trial_.end() ? *on_trial_.begin() : *next;
        hold_trial(state_.workers[last_reviewed_]);
    }
    task_just_succeeded_ = false;
}

void FailingWorkers::hold_trial(const Worker& worker) {
    const Workers& workers = state_.workers;
    const Record& record = records_[worker.id];
    if (state_.needs_every_worker() || !state_.starts_tasks()) return release(worker);
    if (record.proofs >= (record.bench_seconds > 0 ? 1 : proofs_to_bench)) return bench(worker);
    if (record.open_cases.empty()) {
        if (state_.now >= record.recess_until || state_.backlog.queued_tasks() <= long_queue)
            release(worker);
        return;
    }

    const bool evidence_coming =
        std::any_of(record.open_cases.begin(), record.open_cases.end(),
                    [&](TaskNumber task) { return !cases_.at(task).failed_for_good; });
    if (workers.usable_with(LastResult::success) > 0) {
        if (evidence_coming || !good_worker_is_free()) return;
        Case& failure = cases_.at(*record.open_cases.begin());
        orders_.emplace_back(Decision{state_.now, Action::recheck, worker.id,
                                      "it keeps failing while others succeed",
                                      failure.work.tasks.first});
        return run_again(failure, true);
    }
    const bool good_worker_coming =
        workers.usable_with(LastResult::none) > 0 && !state_.all_answered();
    if (!good_worker_coming) release(worker);
}

// A failure is taken back only when its recheck can start, as its caller would have to wait for
// that.
bool FailingWorkers::good_worker_is_free() const {
    const Workers& workers = state_.workers;
    return task_just_succeeded_ ||
           std::any_of(workers.idle().begin(), workers.idle().end(), [&](const auto& idle) {
               return workers[idle.id].last_result == LastResult::success;
           });
}

std::optional<Seconds> FailingWorkers::time_to_doubt(TaskNumber task) const {
    const auto found = cases_.find(task);
    if (found == cases_.end()) return std::nullopt;
    const std::vector<WorkerId>& accused = found->second.accused;
    const bool on_trial = std::any_of(accused.begin(), accused.end(),
                                      [this](WorkerId id) { return on_trial_.contains(id); });
    if (on_trial) return doubt_on_trial;
    const bool may_fail_more = std::any_of(accused.begin(), accused.end(), [this](WorkerId id) {
        return !state_.workers[id].attempts.empty();
    });
    return may_fail_more ? doubt_before_trial : 0;
}

void FailingWorkers::confirm(TaskNumber task) {
    const auto found = cases_.find(task);
    if (found == cases_.end()) return;
    for (const WorkerId accused : found->second.accused) {
        Record& record = records_[accused];
        if (!on_trial_.contains(accused) || record.open_cases.size() > 1) continue;
        record.recess_seconds = std::max(2 * record.recess_seconds, 2 * doubt_on_trial);
        record.recess_until = state_.now + record.recess_seconds;
    }
    close_case(task);
}

void FailingWorkers::bench(const Worker& worker) {
    Record& record = records_[worker.id];
    const Seconds typical = state_.baselines.typical_seconds(worker.pace.step);
    record.bench_seconds =
        std::fmax(std::max(2 * record.bench_seconds, 3 * state_.settings.timing.lost_after),
                  typical_tasks_on_bench * typical);
    orders_.emplace_back(Decision{
        state_.now, Action::bench, worker.id,
        fmt::format("it fails tasks that succeed elsewhere; those failures do not count, and it "
                    "is tried again in {}",
                    format_duration(record.bench_seconds))});
    for (const TaskNumber task : record.open_cases) {
        Case& failure = cases_.at(task);
        ++failure.excused_failures;
        if (failure.failed_for_good) run_again(failure, false);
    }
    drop_cases(worker);
    set_on_trial(worker.id, false);
    state_.workers.hold_out(worker.id, HoldOut::bench, state_.now + record.bench_seconds);
}

void FailingWorkers::release(const Worker& worker) {
    drop_cases(worker);
    set_on_trial(worker.id, false);
}

void FailingWorkers::set_on_trial(WorkerId id, bool on_trial) {
    if (on_trial) {
        on_trial_.insert(id);
    } else {
        on_trial_.erase(id);
    }
    state_.workers.change(id, [&](Worker& worker) { worker.on_trial = on_trial; });
}

void FailingWorkers::run_again(Case& failure, bool recheck) {
    failure.failed_for_good = false;
    orders_.emplace_back(Reopen{failure.work.tasks.first});
    failure.work.recheck = recheck;
    state_.backlog.retry_first(failure.work);
}

void FailingWorkers::drop_cases(const Worker& worker) {
    const auto found = records_.find(worker.id);
    if (found == records_.end()) return;
    for (const TaskNumber task : std::exchange(found->second.open_cases, {})) {
        Case& failure = cases_.at(task);
        std::erase(failure.accused, worker.id);
        if (failure.accused.empty() && failure.excused_failures == 0) cases_.erase(task);
    }
    found->second.proofs = 0;
}

void FailingWorkers::close_case(TaskNumber task) {
    const auto found = cases_.find(task);
    if (found == cases_.end()) return;
    for (const WorkerId accused : found->second.accused) records_[accused].open_cases.erase(task);
    cases_.erase(found);
}

void FailingWorkers::close_cases() {
    while (!cases_.empty()) close_case(cases_.begin()->first);
}

}  // namespace gruppetto
