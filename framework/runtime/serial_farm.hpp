// --serial: the same run and the same core as ever, with one worker, which is the caller's thread.
// So a debugger stops in tasks. What they print goes straight to the terminal.
#pragma once

#include <deque>

#include "master/steering.hpp"
#include "master/stop_check.hpp"
#include "runtime/runtime.hpp"
#include "runtime/serial_worker.hpp"

namespace gruppetto {

class SerialFarm : public detail::Runtime, private Workforce {
public:
    // `stop` is set by a signal. `end_early` is called with the reason once a run that was cut
    // short has been closed, and must not return. Throws UsageError.
    SerialFarm(Plan plan, std::function<void()> init, const std::atomic<bool>& stop,
               std::function<void(const std::string&)> end_early);

    detail::Answers run(Submission submission) override;
    // The job has ended on return.
    std::shared_ptr<detail::Ticket> submit(Submission submission) override;
    void for_each(const detail::StreamedJob& stream) override;
    std::size_t cancel_all() override { return 0; }
    bool finish(bool abandoned) override;
    std::string run_folder() { return run_.recorder().folder().path(); }

private:
    std::shared_ptr<detail::Ticket> work_through(const std::shared_ptr<NumberedJob>& next);
    // Returns whether it has a task to run.
    bool release(NumberedJob& job);
    const detail::SharedValues& shared_values_of(const NumberedJob& job);
    void run_next(const detail::SharedValues& shared);
    void stop_if_due();
    bool with_run(const std::function<void()>& action);
    // Lets go of the run for that long, and for as long as a request is being served.
    void make_way(Seconds pause = 0);
    void tell(const Tell& order) override;

    Plan plan_;
    std::function<void()> init_;
    const std::atomic<bool>& stop_;
    std::function<void(const std::string&)> end_early_;
    std::recursive_mutex turn_;
    std::shared_ptr<NumberedJob>
        job_;  // after an exception, the run refers to it until it is closed
    Run run_;
    StopCheck stop_check_;
    SerialWorker worker_{plan_, run_.recorder().folder(),
                         [this](Seconds pause) {
                             make_way(pause);
                             return stop_ || cancelled_.contains(running_);
                         },
                         stop_};
    // The last job's, which the parts of a stream have in common.
    std::pair<StepId, std::vector<std::uint64_t>> shared_keys_;
    detail::SharedValues shared_;
    std::deque<Assign> assigned_;
    AttemptId running_{};
    std::set<AttemptId> cancelled_;
    std::optional<bool> closed_whole_;
    bool is_in_job_ = false;  // it stays so if an exception ends the job
    std::mutex run_mutex_;
    std::unique_lock<std::mutex> has_run_{run_mutex_, std::defer_lock};  // of the caller's thread
    std::atomic<int> waiting_for_run_{0};
    Steering steering_{plan_, run_,
                       [this](const std::function<void()>& action) { return with_run(action); }};
};

}  // namespace gruppetto
