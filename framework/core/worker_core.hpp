// A worker's state machine: its queue and its reports. Its NodeCore drives it.
//
// A batch that outlives a report period is cut down to the task that is running: what has finished
// is answered for and the rest is given back. So a slow worker never hoards, and whatever the
// master may want to copy is a range of one.
#pragma once

#include <optional>
#include <vector>

#include "core/speed_meter.hpp"
#include "model/messages.hpp"

namespace gruppetto {

// The running batch. "The task" is the latest one that it has started.
struct Observation {
    Seconds task_start = 0;
    double done = 0;
    double total = 0;
    double task_points = 0;  // over all its phases
    Seconds moved_at = 0;    // when task_points last changed
    double batch_points = 0;
    Seconds batch_cpu_seconds = 0;
    Usage usage{};
    double bytes_moved = 0;  // by its reads and writes, printing included
    Phase phase{};
    bool checkpoints = false;
    std::uint64_t peak_bytes = 0;  // of resident memory
};

struct BatchEnd {
    std::uint64_t succeeded = 0;
    // How the task after those ended, if it had started: failed, out of memory or stopped.
    std::optional<Ending> next;
    Observation last;
};

// What a worker's machine needs of its runner and the wire. None of these may call back into it.
class WorkerDriver {
public:
    virtual ~WorkerDriver() = default;

    // An Ended comes while the runner still has the results, so that they can go with it.
    virtual void send(const ToMaster& message) = 0;
    // Past this time the task is killed, even if the agent no longer runs.
    virtual void hold_lease(Seconds until) = 0;

    virtual bool runner_ready() const = 0;
    // False if the batch needs another runner. That is then started, and is ready later.
    virtual bool prepare_for(const Assign& /*batch*/) { return true; }
    virtual void start(const Assign& batch) = 0;
    virtual Observation observe() = 0;
    // Lets no further task of the batch start, and returns how many do: at least one.
    virtual std::uint64_t trim() = 0;
    // At the task's next checkpoint the driver sends its state. With `halt` the task then waits for
    // stop().
    virtual void ask_for_state(bool /*halt*/) {}
    // A BatchEnd follows.
    virtual void stop() = 0;
    // The driver sends a Probe, as it does of itself before its runner is first ready.
    virtual void probe() {}
};

class WorkerCore {
public:
    // On a crowded host the farm itself has more workers than there are CPUs.
    WorkerCore(const Timing& timing, WorkerDriver& driver, bool host_is_crowded = false)
        : timing_(timing),
          driver_(driver),
          meter_(timing.report_period),
          host_is_crowded_(host_is_crowded) {}

    void receive(Seconds now, const ToWorker& message);
    void renew(Seconds now, const Lease& lease);
    // If it is idle, and has a lease and a runner that is ready.
    void start_next(Seconds now);
    void halted() { stop(Ending::halted); }
    void batch_ended(Seconds now, const BatchEnd& end);
    // For time in which the task did not run.
    void skip_pause(Seconds now, Seconds pause);

    // Due around next_look(), and exactly at time_limit().
    std::optional<Report> look(Seconds now);
    Seconds next_look() const { return next_look_; }
    Seconds time_limit() const;
    bool busy() const { return running_.has_value(); }
    void probe() { driver_.probe(); }
    // For a new master, which takes no worker for ready until it is told.
    void announce_again() {
        if (announced_ready_) driver_.send(Availability{true});
    }
    Seconds lease_until() const { return lease_until_; }
    // A task that has waited, or was held still past its lease, may run elsewhere by now. So the
    // new master's first lease must not start or wake it.
    void meet_new_master(Seconds now);

private:
    struct Running {
        Assign batch;
        Seconds start = 0;  // of the tasks not yet answered for
        std::uint64_t answered = 0;
        std::uint64_t limit = 0;  // tasks from here on were given back
        double answered_points = 0;
        Seconds answered_cpu = 0;
        bool trimmed = false;
        std::optional<Ending> stopping;
        bool halting = false;
        Seconds halting_since = 0;
        Seconds stop_at = never;
        // At the latest look.
        Seconds age = 0;
        Seconds cpu_seconds = 0;
        double bytes_moved = 0;
        Seconds quiet = 0;
        std::uint64_t peak_bytes = 0;
    };

    Seconds lease_of_running(Seconds now) const;
    Seconds times_out_at() const;
    void take(Seconds now, const Assign& batch);
    void save(Seconds now, const Save& order);
    void cancel_if(auto&& matches);
    void stop(Ending reason);
    void trim(Seconds now, bool overdue);
    void note_activity(Seconds age, Seconds cpu_seconds, double bytes_moved);
    Seconds time_denied(const Usage& usage) const;
    void answer_earlier_tasks(Seconds now, std::uint64_t count, const Observation& seen);
    void answer(std::uint64_t count, Ending ending, Seconds end, double points, Seconds cpu);
    void give_back_rest(std::uint64_t from, bool overdue);
    void give_back_queue();

    const Timing& timing_;
    WorkerDriver& driver_;
    SpeedMeter meter_;
    bool host_is_crowded_;
    std::vector<Assign> queue_;
    std::optional<Running> running_;
    bool announced_ready_ = false;
    AttemptId awaits_runner_{};  // that is being started for it
    Seconds awaits_runner_until_ = 0;
    AttemptId void_before_{};
    Seconds lease_until_ = -never;
    Seconds young_lease_until_ = -never;
    Seconds next_look_ = never;
};

}  // namespace gruppetto
