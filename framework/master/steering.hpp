// Serves a live run's requests, on a thread of its own, as that takes reading and writing files.
//
// Tasks that have no bearing on others start as a job of their own. For any other change the run is
// *held*: the workers go on and their answers wait, so the journal says all that there is to know.
// The change is journalled as it would be without a master, and then the list of commands is read
// from the journal again, and takes over the attempts that are under way.
#pragma once

#include <atomic>
#include <thread>

#include "master/jobs/amendment.hpp"
#include "master/run.hpp"
#include "record/request_box.hpp"

namespace gruppetto {

class Steering {
public:
    // Calls its argument while no other thread uses the run. False, without a call, once the run
    // is stopping.
    using WithRun = std::function<bool(const std::function<void()>&)>;

    Steering(Plan& plan, Run& run, WithRun with_run);
    Steering(const Steering&) = delete;
    Steering& operator=(const Steering&) = delete;
    ~Steering() { stop(); }

    // Due before the run starts each job, by the thread that has the run.
    void note_job(const NumberedJob& job);
    // Due before the record is closed, by a thread that does not have the run. What is not served
    // by then is left to the next holder of the claim.
    void stop();

private:
    struct RunHasStopped {};

    void keep_serving();
    void wait(Seconds since_last_request);
    // True if there were any.
    bool serve_waiting();
    void serve_additions_of_tasks();
    Answer serve(const std::string& id, const Request& request);
    Answer add(const std::string& id, const Additions& additions);
    // Holds the run, and ends the attempts that are in the way of the change.
    Answer revise(const std::string& id, const std::function<Amendment(const Amender&)>& amend);
    // False if it has to be worked out again.
    bool try_to_apply(const std::string& id, const Amendment& amendment, std::uint64_t settled);
    void await_end_of_attempts(const TaskSet& tasks);
    void reload();
    void fetch_output(TaskNumber task);
    void check_fit(const Additions& additions);
    TaskIndex read_index();
    void with_run(const std::function<void()>& action) const;

    Plan& plan_;
    Run& run_;
    Recorder& recorder_ = run_.recorder();
    WithRun with_run_;
    RequestBox box_;
    StepNames steps_;

    std::uint64_t records_at_save_ = 0;
    TaskNumber tasks_at_save_ = 0;
    Fd changes_;  // of the requests' folder, as far as this host makes them
    std::atomic<bool> has_begun_{false};
    std::atomic<bool> is_stopping_{false};
    std::thread thread_;
};

}  // namespace gruppetto
