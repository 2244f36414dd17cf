#include "master/master.hpp"

#include <cstdio>
#include <iostream>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// Enough for a task that ignores TERM to get KILL.
constexpr Seconds patience_for_cancels = 1.3;
constexpr Seconds worth_a_sleep = 100e-6;

}  // namespace

detail::Answers Master::run(Submission submission) {
    const std::lock_guard turn(turn_);
    NumberedJob job(std::move(submission));
    // What the program printed so far belongs before what its tasks print.
    std::cout.flush();
    std::fflush(stdout);

    std::unique_lock lock(mutex_);
    for_user_.wait(lock, [this] { return phase_ == Phase::running; });
    admitting_ = true;
    lock.unlock();
    session_.recorder().admit(job);
    lock.lock();
    admitting_ = false;
    for_user_.wait(lock, [this] { return phase_ == Phase::running; });
    drive_briefly(job);
    const auto done = [this] {
        return phase_ == Phase::running && !session_.has_job() && !failure_;
    };
    if (!done()) {
        wake_master();
        for_user_.wait(lock, done);
    }
    users_spinner_.end_wait();
    lock.unlock();
    // Results that are not in the journal are shown to nobody. The master's thread ends the run.
    while (!session_.recorder().catch_up()) sleep_for(3600);
    return std::move(job.answers);
}

// In a tight loop of maps, handing each to another thread and back would take most of the time.
void Master::drive_briefly(NumberedJob& job) {
    try {
        session_.start(job);
        do {
            session_.step();
        } while (session_.has_job() && users_spinner_.spin());
    } catch (...) {
        failure_ = std::current_exception();
    }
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
        phase_ = Phase::closed;  // so that the user's thread keeps off MPI
        throw;
    }
}

int Master::serve(std::unique_lock<std::mutex>& lock, const Interruptions& interruptions,
                  const std::function<void()>& poll) {
    for (Seconds last_event = steady_now();;) {
        if (failure_) std::rethrow_exception(failure_);
        poll();
        const bool had_job = session_.has_job();
        const bool requested = std::exchange(request_pending_, false);
        if (phase_ == Phase::running) take_requests(interruptions);
        if (session_.step() || requested) {
            last_event = steady_now();
            spinner_.end_wait();
        }
        if (had_job && !session_.has_job()) for_user_.notify_all();
        advance();
        if (phase_ == Phase::closed) {
            if (exit_code_) return *exit_code_;
            if (was_cut_short() || interruptions.stop) return exit_code::resumable;
        }
        const bool closing = phase_ == Phase::stopping || phase_ == Phase::writing;
        pause(lock, closing ? 0.02 : steady_now() - last_event);
    }
}

void Master::take_requests(const Interruptions& interruptions) {
    using Cause = RunEnd::Cause;
    const MasterCore& core = session_.core();
    if ((interruptions.drain || session_.drain_wanted()) && !core.state().draining) {
        session_.recorder().say(
            "draining: running tasks finish or save their state, and no more start");
        session_.drain();
    }
    if (const auto failure = session_.recorder().failure()) {
        cut_short(Cause::cannot_write, "stopping: " + *failure);
    } else if (close_wanted_) {
        begin_stop();
    } else if (interruptions.stop) {
        cut_short(Cause::signal, "stopping on a signal");
    } else if (const auto why = session_.out_of_time()) {
        cut_short(Cause::out_of_time, "stopping: " + *why);
    } else if (session_.has_job() && core.all_lost()) {
        cut_short(Cause::workers_lost, "stopping: every worker is lost");
    } else if (session_.has_job() && core.state().draining && core.state().live_attempts == 0) {
        cut_short(Cause::drained, "drained");
    }
}

void Master::cut_short(RunEnd::Cause cause, const std::string& why) {
    cause_ = cause;
    if (session_.recorder().failure()) {
        say(why);  // the recorder's own way leads through the journal
    } else {
        session_.recorder().say(why);
    }
    begin_stop();
}

void Master::begin_stop() {
    phase_ = Phase::stopping;
    stop_deadline_ = steady_now() + patience_for_cancels;
    session_.stop();
}

void Master::advance() {
    if (phase_ == Phase::stopping && (session_.core().quiet() || steady_now() > stop_deadline_)) {
        if (admitting_) return;
        const bool complete = !was_cut_short() && !abandoned_ && !session_.has_job();
        session_.give_up();
        // On another thread, because the workers need their leases however long this takes.
        writing_ = std::async(std::launch::async,
                              [this, complete] { return session_.recorder().close(complete); });
        phase_ = Phase::writing;
    }
    if (phase_ == Phase::writing &&
        writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        phase_ = Phase::closed;
        if (!was_cut_short()) closed_whole_ = writing_.get();
        for_user_.notify_all();
    }
}

void Master::pause(std::unique_lock<std::mutex>& lock, Seconds since_last_event) {
    const Seconds slack = session_.slack();
    if (session_.has_job() && slack < worth_a_sleep && spinner_.spin()) return;
    const std::chrono::duration<double> length(std::max(slack, poll_pause(since_last_event)));
    for_master_.wait_for(lock, length, [this] { return request_pending_; });
}

}  // namespace gruppetto
