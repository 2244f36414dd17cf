#include "runtime/master.hpp"

#include <cstdio>
#include <iostream>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "runtime/future_arguments.hpp"

namespace gruppetto {
namespace {

constexpr Seconds worth_a_sleep = 100e-6;

}  // namespace

std::unique_lock<std::mutex> Master::lock() {
    ++callers_;
    std::unique_lock lock(mutex_);
    --callers_;
    return lock;
}

bool Master::with_run(const std::function<void()>& action) {
    const auto lock = this->lock();
    if (!takes_jobs()) return false;
    drive(action);
    wake_master();
    return !failure_;
}

detail::Answers Master::run(Submission submission) {
    std::unique_lock lock(mutex_, std::defer_lock);
    const auto ticket = start(std::make_shared<NumberedJob>(std::move(submission)), lock);
    ticket->job->awaited = true;
    // Nothing follows a list of commands but the close, which writes the record before it waits.
    const bool is_last = ticket->job->step() == StepId{};
    await([&] { return !ticket->job; }, lock, is_last ? nullptr : ticket.get());
    return std::move(ticket->answers);
}

std::shared_ptr<detail::Ticket> Master::submit(Submission submission) {
    if (session_.plan().options.keep_values) fill_in_reused_input(submission);
    std::unique_lock lock(mutex_, std::defer_lock);
    auto ticket = start(std::make_shared<NumberedJob>(std::move(submission)), lock);
    drive([this] { step(); });
    wake_master();
    return ticket;
}

// Returns with the lock held.
std::shared_ptr<detail::Ticket> Master::start(const std::shared_ptr<NumberedJob>& job,
                                              std::unique_lock<std::mutex>& lock) {
    job->wants_graph = session_.plan().is_open;
    // What the program printed so far belongs before what its tasks print.
    std::cout.flush();
    std::fflush(stdout);

    const std::lock_guard turn(turn_);
    lock = this->lock();
    if (close_wanted_) throw std::logic_error("the farm has ended");
    wait_until(lock, [this] { return takes_jobs(); });
    run_.check_options(*job);
    admitting_ = true;
    lock.unlock();
    run_.admit(*job);
    lock = this->lock();
    admitting_ = false;
    wait_until(lock, [this] { return takes_jobs(); });
    auto ticket = std::make_shared<detail::Ticket>(weak_from_this(), id(), job);
    tickets_[job.get()] = ticket;
    drive([&] {
        steering_.note_job(*job);
        run_.start(*job);
        graph_.add(ticket);
    });
    return ticket;
}

void Master::wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& done) {
    ++waiting_callers_;
    bool is_done = false;  // it is not asked twice, as it may have work to do
    for_user_.wait(lock, [&] { return (is_done = done()) || for_released_callers_; });
    --waiting_callers_;
    if (!is_done) std::rethrow_exception(for_released_callers_);
}

void Master::release_callers(const std::exception_ptr& why) {
    const std::lock_guard lock(mutex_);
    while (!tickets_.empty()) end_unfinished(*tickets_.begin()->first);
    for_released_callers_ = why;
    closed_whole_ = closed_whole_.value_or(false);
    for_user_.notify_all();
}

void Master::await(const std::function<bool()>& done) {
    auto lock = this->lock();
    await(done, lock);
}

void Master::await(const detail::Ticket& ticket) {
    auto lock = this->lock();
    if (ticket.job) ticket.job->awaited = true;
    await([&] { return !ticket.job; }, lock, &ticket);
}

bool Master::await_for(Seconds limit, const std::function<bool()>& done) {
    constexpr Seconds longest = 1e9;  // more would overflow the clock
    const std::chrono::duration<double> time(limit > 0 ? std::min(limit, longest) : 0);
    auto lock = this->lock();
    return for_user_.wait_for(lock, time, done);
}

// In a tight loop of maps, handing each to another thread and back would take most of the time.
void Master::drive_briefly(const std::function<bool()>& done) {
    drive([&] {
        if (done()) return;
        do {
            step();
        } while (!done() && users_spinner_.spin());
    });
}

bool Master::finish(bool abandoned) try {
    if (!abandoned) {
        auto lock = this->lock();
        run_.expect_no_more();
        await([this] { return tickets_.empty(); }, lock);
    }
    return close(abandoned);
} catch (...) {
    return false;  // ~Farm calls this, and whoever has released the callers knows why
}

void Master::await(const std::function<bool()>& done, std::unique_lock<std::mutex>& lock,
                   const detail::Ticket* ticket) {
    drive_briefly(done);
    const auto may_return = [&] {
        if (!failure_ && !was_cut_short()) return done();
        return for_released_callers_ && ticket != nullptr && ticket->answers.errors.empty();
    };
    if (!may_return()) {
        wake_master();
        wait_until(lock, may_return);
    }
    users_spinner_.end_wait();
    const bool is_open = takes_jobs();
    const Receipt* const receipt = ticket != nullptr ? ticket->receipt.get() : nullptr;
    lock.unlock();
    if (is_open) await_published(receipt);
}

// Results that are not in the journal are shown to nobody. The master's thread ends the run.
void Master::await_published(const Receipt* receipt) {
    if (receipt != nullptr) ++awaiting_output_;
    if (!run_.recorder().catch_up(receipt)) {
        auto lock = this->lock();
        wait_until(lock, [] { return false; });
    }
    if (receipt != nullptr) --awaiting_output_;
}

bool Master::has_ended(const detail::Ticket& ticket) {
    if (ticket.job && !std::exchange(ticket.job->awaited, true) && ticket.job->answered())
        drive([this] { step(); });
    return !ticket.job;
}

bool Master::has_started(const detail::Ticket& ticket) const {
    return run_.standing_of(TaskSet(std::vector{ticket.first_task})).has_attempts;
}

bool Master::cancel(detail::Ticket& ticket, bool even_if_started) {
    const auto lock = this->lock();
    if (!takes_jobs() || !ticket.job || ticket.job->answered()) return false;
    if (!even_if_started && has_started(ticket)) return false;
    run_.cancel(*ticket.job);
    end_job(*ticket.job);
    wake_master();
    return true;
}

std::size_t Master::cancel_all() {
    return cancel_if([](const detail::Ticket&) { return true; });
}

std::size_t Master::cancel_if(const std::function<bool(const detail::Ticket&)>& is_unwanted) {
    const auto lock = this->lock();
    if (!takes_jobs()) return 0;
    std::vector<NumberedJob*> futures;
    for (const auto& [job, ticket] : tickets_) {
        if (job->is_future() && !job->answered() && is_unwanted(*ticket)) futures.push_back(job);
    }
    // Those that have not started first, or each would start as another's worker comes free.
    std::ranges::sort(futures, std::greater{}, &NumberedJob::first_task);
    for (NumberedJob* job : futures) {
        run_.cancel(*job);
        end_job(*job);
    }
    wake_master();
    return futures.size();
}

bool Master::step() {
    bool eventful = session_.step();
    // A child that is skipped ends at once, and may have children too. But agents must be heard.
    constexpr Seconds longest_in_graph = 0.02;
    Seconds until = never;
    for (;;) {
        for (NumberedJob* job : session_.take_ended()) end_job(*job);
        if (!takes_jobs() || !graph_.has_work()) break;
        until = std::min(until, steady_now() + longest_in_graph);
        if (!graph_.advance(until)) break;
        eventful = true;
        session_.flush();
    }
    if (eventful && streams_ > 0) for_user_.notify_all();
    return eventful;
}

void Master::end_job(NumberedJob& job) {
    const auto ticket = std::move(tickets_.extract(&job).mapped());
    ticket->end();
    graph_.note_end(ticket);
    for (const auto& waiting : std::exchange(ticket->inboxes, {})) {
        if (const auto inbox = waiting.lock()) inbox->tickets.push_back(ticket);
    }
    for_user_.notify_all();
}

void Master::end_unfinished(NumberedJob& job) {
    tickets_.at(&job)->first_is_unfinished =
        job.answers.errors.emplace(0, TaskError(job.first_task, "the farm ended before it")).second;
    end_job(job);
}

void Master::wake_master() {
    request_pending_ = true;
    for_master_.notify_one();
}

bool Master::close(bool abandoned) {
    std::unique_lock lock(mutex_);
    if (!close_wanted_) abandoned_ = abandoned;
    close_wanted_ = true;
    wake_master();
    for_user_.wait(lock, [this] { return closed_whole_.has_value(); });
    return *closed_whole_;
}

void Master::leave(int code) {
    const std::lock_guard lock(mutex_);
    exit_code_ = code;
    wake_master();
}

int Master::serve(const Interruptions& interruptions, const std::function<void()>& poll) {
    std::unique_lock lock(mutex_);
    try {
        return serve(lock, interruptions, poll);
    } catch (...) {
        failure_ = std::current_exception();
        has_ended_ = true;  // so that the user's thread keeps off MPI
        throw;
    }
}

int Master::serve(std::unique_lock<std::mutex>& lock, const Interruptions& interruptions,
                  const std::function<void()>& poll) {
    for (Seconds last_event = steady_now();;) {
        if (failure_) std::rethrow_exception(failure_);
        poll();
        const bool requested = std::exchange(request_pending_, false);
        if (takes_jobs()) take_requests(interruptions);
        if (step() || requested) {
            last_event = steady_now();
            spinner_.end_wait();
        }
        advance(interruptions);
        if (has_ended_) {
            if (exit_code_) return *exit_code_;
            if (was_cut_short() || interruptions.stop) return exit_code::resumable;
        }
        const bool closing = !takes_jobs() && !has_ended_;
        pause(lock, closing ? 0.02 : steady_now() - last_event);
    }
}

std::optional<StopReason> Master::reason_to_stop(const Interruptions& interruptions) {
    using Cause = RunEnd::Cause;
    if (auto failure = session_.stop_check().cannot_write()) return failure;
    if (close_wanted_) return StopReason{Cause::finished, ""};
    if (interruptions.stop) return StopReason{Cause::signal, "stopping on a signal"};
    if (auto reason = session_.cannot_finish()) return reason;
    if (awaiting_output_ > 0 && session_.stop_check().time_is_up())
        return StopReason{Cause::out_of_time, "stopping: the time is up"};
    return std::nullopt;
}

void Master::take_requests(const Interruptions& interruptions) {
    if ((interruptions.drain || session_.drain_wanted()) && session_.drain())
        run_.recorder().say(
            "draining: running tasks finish or save their state, and no more start");
    const std::optional<StopReason> reason = reason_to_stop(interruptions);
    if (!reason) return;
    cause_ = reason->cause;
    if (was_cut_short()) run_.recorder().say(reason->words);
    stop_words_ = reason->words;
    for (const auto& [job, ticket] : tickets_) {
        if (cause_ != RunEnd::Cause::task_failed || job->answers.errors.empty()) continue;
        stop_words_ = reason->words + ": " + job->answers.errors.begin()->second.what();
    }
    session_.stop(cause_);
}

void Master::advance(const Interruptions& interruptions) {
    if (run_.state().phase == RunPhase::stopping && session_.has_stopped() && !admitting_) {
        const bool complete = !was_cut_short() && !abandoned_ && !run_.has_job();
        // Another thread may still hold a future. After a cut it waits until it is released.
        for (NumberedJob* job : session_.close()) end_unfinished(*job);
        // On another thread, because the agents need their leases however long this takes.
        writing_ = std::async(std::launch::async, [this, complete] {
            steering_.stop();
            return run_.recorder().close(complete, hurry_);
        });
    }
    if (!writing_.valid()) return;
    hurry_ = interruptions.stop || cause_ == RunEnd::Cause::out_of_time ||
             session_.stop_check().time_is_up();
    if (writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    has_ended_ = true;
    std::future<bool> written = std::move(writing_);
    if (!was_cut_short()) closed_whole_ = written.get();
    for_user_.notify_all();
}

void Master::pause(std::unique_lock<std::mutex>& lock, Seconds since_last_event) {
    const Seconds slack = graph_.has_work() ? 0 : session_.slack();
    if (run_.has_job() && slack < worth_a_sleep && spinner_.spin()) {
        // A mutex is not fair, so letting go of it for a moment would not do.
        lock.unlock();
        for (const Seconds end = steady_now() + worth_a_sleep; callers_ > 0 && steady_now() < end;)
            sched_yield();
        lock.lock();
        return;
    }
    const std::chrono::duration<double> length(std::max(slack, poll_pause(since_last_event)));
    for_master_.wait_for(lock, length, [this] { return request_pending_; });
}

}  // namespace gruppetto
