// The master as two threads see it. Its own thread runs serve(), which drives MPI and the core, so
// the master never waits for the user's code. The user's thread starts jobs, and drives very short
// ones to their end itself.
#pragma once

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>

#include "base/waiting.hpp"
#include "master/session.hpp"
#include "master/steering.hpp"
#include "model/run_end.hpp"
#include "runtime/future_graph.hpp"
#include "runtime/runtime.hpp"
#include "runtime/ticket.hpp"

namespace gruppetto {

// Set by signal handlers.
struct Interruptions {
    std::atomic<bool> stop{false};
    std::atomic<bool> drain{false};
};

// It must be owned by a shared_ptr, as tickets may outlive it.
class Master : public detail::Runtime, public std::enable_shared_from_this<Master> {
public:
    Master(Plan plan, Roster& roster)
        : wants_requeue_(plan.options.requeue), session_(std::move(plan), roster) {}

    // On the master's thread. Returns the process's exit code: the one given to leave(), or its
    // own if the run was cut short. `poll` is called between steps.
    int serve(const Interruptions& interruptions, const std::function<void()>& poll);
    void await_planned_agents() { session_.await_planned_agents(); }
    const std::optional<Access>& access() const { return session_.access(); }
    // For after serve(), in a process that goes on: callers that would wait for ever throw `why`.
    void release_callers(const std::exception_ptr& why);
    bool has_waiting_caller() const { return waiting_callers_ > 0; }
    // Why the run was cut short; empty if it was not.
    const std::string& stop_words() const { return stop_words_; }
    std::set<int> silent_peers() const { return session_.silent_peers(); }
    std::string run_folder() { return run_.recorder().folder().path(); }
    RunEnd end() const {
        return {cause_, run_.core().made_progress(), wants_requeue_,
                session_.is_followed_after(cause_)};
    }

    // On the user's thread.
    detail::Answers run(Submission submission) override;
    std::shared_ptr<detail::Ticket> submit(Submission submission) override;
    void for_each(const detail::StreamedJob& stream) override;
    std::size_t cancel_all() override;
    std::size_t cancel_if(const std::function<bool(const detail::Ticket&)>& is_unwanted);
    bool finish(bool abandoned) override;
    // `done` is asked under the lock.
    void await(const std::function<bool()>& done);
    // The same for a limited time. Returns whether it is done.
    bool await_for(Seconds limit, const std::function<bool()>& done);
    // Also for the job's folders and output.
    void await(const detail::Ticket& ticket);

    // For an interpreter, which must look at its signals between short waits. What these hand over
    // is in the journal. They throw only after release_callers().
    std::shared_ptr<detail::Ticket> start_map(Submission submission);
    // Takes the results from `position` on, or else that task's failure. None after `limit`.
    std::optional<detail::MapNews> poll_map(detail::Ticket& ticket, std::uint64_t position,
                                            Seconds limit);
    // Its open tasks are stopped, and stay unfinished.
    void give_up_map(detail::Ticket& ticket);
    std::deque<std::shared_ptr<detail::Ticket>> poll_inbox(detail::Inbox& inbox, Seconds limit);
    // Returns whether, within `limit`, some worker can take a task or none has been enrolled.
    bool poll_first_worker(Seconds limit);
    // The program will start no more jobs. Returns whether all have ended within `limit`.
    bool poll_end(Seconds limit);

    // The caller must hold the lock.
    bool has_ended(const detail::Ticket& ticket);
    // Whether a worker has been given the future's task. The caller must hold the lock.
    bool has_started(const detail::Ticket& ticket) const;
    bool cancel(detail::Ticket& ticket, bool even_if_started = true);
    // The master's thread makes way for whoever calls this.
    std::unique_lock<std::mutex> lock();
    // As finish(), but it waits for no job.
    bool close(bool abandoned = false);
    void leave(int code);

private:
    class Streamer;

    std::shared_ptr<detail::Ticket> start(const std::shared_ptr<NumberedJob>& job,
                                          std::unique_lock<std::mutex>& lock);
    void await(const std::function<bool()>& done, std::unique_lock<std::mutex>& lock,
               const detail::Ticket* ticket = nullptr);
    void drive_briefly(const std::function<bool()>& done);
    bool poll(std::unique_lock<std::mutex>& lock, Seconds limit, const std::function<bool()>& done);
    void wait_until(std::unique_lock<std::mutex>& lock, const std::function<bool()>& done);
    void await_published(const Receipt* receipt);
    // On a user's thread, which leaves a failure to the master's.
    void drive(const auto& steps) {
        if (!takes_jobs() || failure_) return;
        try {
            steps();
        } catch (...) {
            failure_ = std::current_exception();
        }
    }
    bool with_run(const std::function<void()>& action);
    bool step();
    void end_job(NumberedJob& job);
    void end_unfinished(NumberedJob& job);
    void wake_master();
    int serve(std::unique_lock<std::mutex>& lock, const Interruptions& interruptions,
              const std::function<void()>& poll);
    void take_requests(const Interruptions& interruptions);
    std::optional<StopReason> reason_to_stop(const Interruptions& interruptions);
    bool takes_jobs() const { return run_.state().phase <= RunPhase::draining && !has_ended_; }
    bool was_cut_short() const { return cause_ != RunEnd::Cause::finished; }
    void advance(const Interruptions& interruptions);
    void pause(std::unique_lock<std::mutex>& lock, Seconds since_last_event);

    bool wants_requeue_;
    std::mutex turn_;                      // to admit a job, whichever thread calls
    std::atomic<int> awaiting_output_{0};  // callers whose job has ended
    std::atomic<int> callers_{0};          // that wait for the lock
    std::atomic<int> waiting_callers_{0};  // that wait for the master's thread

    std::mutex mutex_;  // for all below, and for MPI; the master's thread lets go of it to sleep
    Session session_;
    Run& run_ = session_.run();
    bool has_ended_ = false;  // the record is written, or the master's thread has failed
    RunEnd::Cause cause_ = RunEnd::Cause::finished;
    std::string stop_words_;
    std::exception_ptr for_released_callers_;
    std::atomic<bool> hurry_{false};  // the end must not wait for a reader of the output
    std::future<bool> writing_;
    Spinner spinner_;
    Spinner users_spinner_;
    std::unordered_map<NumberedJob*, std::shared_ptr<detail::Ticket>> tickets_;  // of open jobs
    FutureGraph graph_{run_, id()};
    int streams_ = 0;  // callers that want each result at once
    std::condition_variable for_master_;
    std::condition_variable for_user_;
    bool request_pending_ = false;
    bool admitting_ = false;
    bool close_wanted_ = false;
    bool abandoned_ = false;
    std::exception_ptr failure_;  // on the user's thread
    std::optional<bool> closed_whole_;
    std::optional<int> exit_code_;
    // Last, as its thread uses the above.
    Steering steering_{session_.plan(), run_,
                       [this](const std::function<void()>& action) { return with_run(action); }};
};

}  // namespace gruppetto
