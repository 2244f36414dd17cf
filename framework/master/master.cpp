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
    for_user_.wait(lock, [this] { return accepts_jobs_; });
    admitting_ = true;
    lock.unlock();
    session_.recorder().admit(job);
    lock.lock();
    admitting_ = false;
    next_job_ = &job;
    job_done_ = false;
    request_pending_ = true;
    for_master_.notify_one();
    lock.unlock();
    while (!job_done_ && users_spinner_.spin()) continue;
    lock.lock();
    for_user_.wait(lock, [this] { return job_done_.load(); });
    lock.unlock();
    users_spinner_.end_wait();
    // Results that are not in the journal are shown to nobody. The master's thread ends the run.
    while (!session_.recorder().catch_up()) sleep_for(3600);
    return std::move(job.answers);
}

bool Master::close(bool abandoned) {
    std::unique_lock lock(mutex_);
    if (!close_wanted_) abandoned_ = abandoned;
    close_wanted_ = request_pending_ = true;
    for_master_.notify_one();
    for_user_.wait(lock, [this] { return closed_whole_.has_value(); });
    return *closed_whole_;
}

void Master::leave(int code) {
    const std::lock_guard lock(mutex_);
    exit_code_ = code;
    request_pending_ = true;
    for_master_.notify_one();
}

int Master::serve(const Interruptions& interruptions, const std::function<void()>& poll) {
    Seconds last_event = steady_now();
    for (;;) {
        poll();
        const bool had_job = session_.has_job();
        take_requests(interruptions);
        if (session_.step() || had_job != session_.has_job()) {
            last_event = steady_now();
            spinner_.end_wait();
        }
        if (job_running_ && !session_.has_job()) {
            job_running_ = false;
            const std::lock_guard lock(mutex_);
            job_done_ = accepts_jobs_;
            for_user_.notify_all();
        }
        advance();
        if (phase_ == Phase::closed) {
            const std::lock_guard lock(mutex_);
            if (exit_code_) return *exit_code_;
            if (was_cut_short() || interruptions.stop) return exit_code::resumable;
        }
        const bool closing = phase_ == Phase::stopping || phase_ == Phase::writing;
        pause(closing ? 0.02 : steady_now() - last_event);
    }
}

void Master::take_requests(const Interruptions& interruptions) {
    std::unique_lock lock(mutex_);
    request_pending_ = false;
    NumberedJob* const job = std::exchange(next_job_, nullptr);
    const bool close_wanted = close_wanted_;
    lock.unlock();
    if (phase_ != Phase::running) return;

    using Cause = RunEnd::Cause;
    const MasterCore& core = session_.core();
    if ((interruptions.drain || session_.drain_wanted()) && !core.state().draining) {
        session_.recorder().say("draining: running tasks finish, and no more start");
        session_.drain();
    }
    if (job != nullptr) {
        job_running_ = true;
        session_.start(*job);
    }
    if (const auto failure = session_.recorder().failure()) {
        cut_short(Cause::cannot_write, "stopping: " + *failure);
    } else if (close_wanted) {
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
    {
        const std::lock_guard lock(mutex_);
        accepts_jobs_ = false;
    }
    phase_ = Phase::stopping;
    stop_deadline_ = steady_now() + patience_for_cancels;
    session_.stop();
}

void Master::advance() {
    if (phase_ == Phase::stopping && (session_.core().quiet() || steady_now() > stop_deadline_)) {
        const std::lock_guard lock(mutex_);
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
        const std::lock_guard lock(mutex_);
        if (!was_cut_short()) closed_whole_ = writing_.get();
        for_user_.notify_all();
    }
}

void Master::pause(Seconds since_last_event) {
    const Seconds slack = session_.slack();
    if (slack < worth_a_sleep && spinner_.spin()) return;
    const Seconds length = std::max(slack, poll_pause(since_last_event));
    std::unique_lock lock(mutex_);
    for_master_.wait_for(lock, std::chrono::duration<double>(length),
                         [this] { return request_pending_.load(); });
}

}  // namespace gruppetto
