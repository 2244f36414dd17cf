// An agent's state machine: one heartbeat and one lease for all of its workers. No clock and no
// I/O.
//
// Once a report period it looks at the tasks that are due, all at the same moment, so that the
// agent wakes and reads its host once. The next heartbeat carries the latest report of each.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "core/worker_core.hpp"

namespace gruppetto {

class NodeCore {
public:
    // How long the agent has used a CPU or waited for one, in all; may be unknown.
    using TimeRunnable = std::function<Seconds()>;

    // `workers_per_cpu` is of the whole host.
    NodeCore(const Timing& timing, Seconds now, TimeRunnable time_runnable = {},
             double workers_per_cpu = 1);

    // Workers have consecutive numbers, and are added in that order.
    void add_worker(WorkerId id, WorkerDriver& driver);
    bool is_busy(WorkerId id) const { return slots_[slot_of(id)].core.busy(); }

    void receive(Seconds now, WorkerId to, const ToWorker& message);
    void renew(Seconds now, const Leases& leases);
    // Due when a worker's runner has become ready.
    void runner_ready(Seconds now, WorkerId id);
    // Its task waits at the checkpoint at which it was to halt.
    void halted(WorkerId id) { slots_[slot_of(id)].core.halted(); }
    void batch_ended(Seconds now, WorkerId id, const BatchEnd& end);
    // While a worker is dead or frozen, heartbeats say so. Its lease is not renewed, and its
    // messages wait.
    void set_missing(Seconds now, WorkerId id, bool missing);

    // Due at next_tick(). Returns the heartbeat to send, if one is due.
    std::optional<Heartbeat> tick(Seconds now);
    Seconds next_tick() const { return std::min(next_round_, next_time_limit_); }
    // Returns how long the leases of the last master still hold.
    Seconds meet_new_master(Seconds now);
    // Due once that one has decided on its attempts.
    void announce_again();

    // The master has been silent for so long that it must be gone or out of reach.
    bool abandoned() const { return last_event_ > abandon_at_; }

private:
    struct Slot {
        WorkerCore core;
        bool missing = false;
        std::vector<ToWorker> unread{};
        std::optional<Report> unsent{};
    };

    std::size_t slot_of(WorkerId id) const { return workers_.index_of(id); }
    void advance_to(Seconds now);
    void note_time_limit(const Slot& slot);
    void look_at_tasks(Seconds now, Seconds due_by);
    void probe_workers(Seconds now);
    Heartbeat make_heartbeat(Seconds now);

    Timing timing_;
    TimeRunnable time_runnable_;
    double crowding_;  // workers for each CPU, and at least 1
    WorkerRange workers_;
    std::deque<Slot> slots_;

    Seconds abandon_at_;
    Seconds last_event_;
    Seconds runnable_at_round_ = unknown;
    Seconds next_round_;
    Seconds next_heartbeat_;
    Seconds probe_interval_;
    Seconds next_probe_;
    Seconds next_time_limit_ = never;  // no worker's is earlier
};

}  // namespace gruppetto
