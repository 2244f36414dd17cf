// Stands for a runner and its keeper: runs a batch task by task, ends it at the first failure, and
// is killed when it is stopped or its lease runs out. All times are true times.
#pragma once

#include <algorithm>
#include <optional>

#include "core/worker_core.hpp"
#include "sim/capacity.hpp"
#include "sim/observer.hpp"

namespace gruppetto::sim {

class SimulatedRunner {
public:
    SimulatedRunner(const Scenario& scenario, WorkerId id, Observer& observer, Seconds starts_at);

    bool ready(Seconds now) const { return now >= ready_at_; }
    void start(Seconds now, const Assign& batch, double from_share, FolderOwner folder);
    void ask_for_state(Seconds now, bool halt);
    // Its points are the share of the work that is done. If it has halted, it waits to be stopped.
    std::optional<Saved> take_state(bool& halted);
    void hold_lease(Seconds until) { lease_until_ = std::max(lease_until_, until); }
    std::uint64_t trim() { return limit_ = succeeded_ + (busy_ || end_->next ? 1 : 0); }
    void stop(Seconds now);
    void kill(Seconds now);
    void leave_running() const {
        if (busy_)
            observer_.execution_strays(execution_, std::min({lease_until_, task_end_, kill_at_}));
    }
    bool kills_worker() const { return busy_ && behaviour_.kills_worker; }
    bool kills_node() const { return busy_ && behaviour_.kills_node; }
    Observation observe(Seconds now);

    // When advance() is next due.
    Seconds next_change(Seconds now) const;
    void advance(Seconds now);
    bool has_ended() const { return end_.has_value(); }
    double cpu_wanted() const { return busy_ ? behaviour_.cpu_share : 0; }
    bool has_state() const { return has_state_; }
    BatchEnd take_end();

private:
    void start_task(Seconds now);
    double share_done(Seconds now) const;
    void count_time(Seconds now);
    Usage usage(double share) const;
    void end_task(Seconds now, Ending ending);

    const Scenario& scenario_;
    const WorkerModel& model_;
    Observer& observer_;
    Seconds ready_at_;
    Seconds lease_until_ = 0;

    bool busy_ = false;
    bool runs_out_ = false;  // of memory
    std::uint64_t limit_ = 0;
    std::uint64_t succeeded_ = 0;
    double earlier_points_ = 0;
    Seconds earlier_cpu_ = 0;
    Seconds kill_at_ = never;
    std::optional<BatchEnd> end_;

    Execution execution_;
    Behaviour behaviour_;
    Seconds task_start_ = 0;
    Seconds task_end_ = never;
    Seconds works_until_ = never;  // when it ends, hangs or halts
    Seconds counted_until_ = 0;
    TimeSpent spent_;
    // Its progress as last observed. Counting on from here spares a walk over all earlier loads.
    Seconds moved_at_ = 0;
    Seconds work_shown_ = 0;
    Seconds save_at_ = never;
    double saved_share_ = 0;
    bool halts_ = false;
    bool has_state_ = false;
};

}  // namespace gruppetto::sim
