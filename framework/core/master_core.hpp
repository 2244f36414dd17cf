// The master's state machine: who runs what. It has no clock, MPI, file or thread, so the real, the
// serial and the simulated farm all run it.
//
// Each event is a call, whose handler only passes it to the parts that it concerns. What the driver
// has to do about it is left in orders().
#pragma once

#include <memory>

#include "core/departures.hpp"
#include "core/packer.hpp"
#include "core/responses.hpp"
#include "core/succession.hpp"
#include "model/run_end.hpp"

namespace gruppetto {

class MasterCore {
public:
    MasterCore(const FarmSettings& settings, std::unique_ptr<Policy> policy);

    // The driver carries these out and clears them, after each event.
    Orders& orders() { return orders_; }
    const FarmState& state() const { return state_; }

    void use_virtual_time() { state_.virtual_time = true; }
    NodeId enrol(Seconds now, const std::string& host, WorkerRange workers,
                 const std::string& processor = {}, const Supply& supply = {});
    // The node's agent and all its tasks have ended, and a new agent has come in its place.
    void restart(Seconds now, NodeId node, bool was_killed);
    // The node gets only tasks that typically end by then, and is stopped then.
    void set_deadline(NodeId node, Seconds end) { state_.nodes.set_deadline(node, end); }
    // The node drains or stops, as `phase` says, and a SendOff follows.
    void let_leave(Seconds now, NodeId node, RunPhase phase, std::string reason);

    // For a master that follows another.
    void number_attempts_from(AttemptId first) { state_.attempts.number_from(first); }
    void expect_strays(Seconds now, Strays strays);
    // Due right after the node's enrolment. An Adopt follows.
    void offer(Seconds now, NodeId node, Offer offer);
    // For a task that an earlier session left at a checkpoint, before it is submitted.
    void restore_checkpoint(TaskNumber task, const Checkpoint& checkpoint) {
        state_.checkpoints.keep(task, checkpoint);
    }

    // Starts no task, copy or retry that would typically end after `end`. Stopping what still runs
    // then is up to the driver.
    void set_deadline(Seconds end) { state_.deadline = end; }
    // In mid-run, where it may make time for tasks that had none.
    void move_deadline(Seconds now, Seconds end);

    // Work whose terms come from TaskOptions begins the packing itself.
    void submit(Seconds now, std::vector<Work> job);
    // For a graph. Tasks are packed onto nodes by their shapes from this call on.
    void begin_packing();
    // In mid-run. The tasks that stay, and the running ones, are then all that reorder() shows.
    void hand_over_to_graph() { state_.backlog.hand_over_to_graph(); }
    void set_grace(Seconds grace) { state_.settings.grace = grace; }
    void foresee(const WorkToCome& work) { state_.to_come = work; }
    // Due once the children that the task has made ready are submitted.
    void committed(Seconds now, TaskNumber task);
    // `update` gives each waiting or running task its new precedence.
    void reorder(const std::function<void(Work&)>& update);
    // Before the task is submitted, if its inputs have changed.
    void forget_checkpoint(TaskNumber task) { state_.checkpoints.drop(task); }
    // Only for a task that was submitted alone. It gets no result.
    void cancel(Seconds now, TaskNumber task);
    // The same for any tasks, unless one of them runs in a batch with others.
    void withdraw(Seconds now, const TaskSet& tasks, const std::string& reason);

    void receive(Seconds now, NodeId from, const Heartbeat& heartbeat);
    void receive(Seconds now, WorkerId from, const ToMaster& message);
    void note_load(NodeId from, const HostLoad& load) { state_.nodes.note_load(from, load); }
    // Due once a heartbeat period, after the messages that have arrived.
    void tick(Seconds now);

    // The run's phases. A driver calls stop() when its work is done or there is a reason to stop,
    // passes on events until has_stopped(), and then calls close().
    void drain(Seconds now);
    // Why the work that is left cannot be finished in this session, once that is so.
    std::optional<RunEnd::Cause> reason_to_stop() const;

    void stop(Seconds now);
    // In place of stop(), if another master is to follow. Attempts go on, except on the nodes that
    // are leaving, and close() leaves them open.
    void hand_over(Seconds now);
    bool hands_over() const { return hands_over_; }
    // Every attempt that was stopped has ended, or their workers have had long enough to say so.
    bool has_stopped() const;
    bool is_stop_overdue() const { return state_.now > stop_ends_at_; }
    void close(Seconds now);

    // None if its failure is final. Else it may yet turn out to be its worker's, and the task would
    // run again; this is for how long a caller who asks should be kept waiting for that.
    std::optional<Seconds> time_to_doubt(TaskNumber task) const {
        return failing_.time_to_doubt(task);
    }
    // The caller has been told of the failure, so it cannot be taken back.
    void confirm_failure(TaskNumber task) { failing_.confirm(task); }

    // A task has its result, has used up an attempt, or has saved its state.
    bool made_progress() const { return outcomes_.made_progress() || has_saved_; }
    // Until when an attempt that was closed without its worker's answer may go on running.
    Seconds strays_end() const { return outcomes_.strays_end(); }
    // Then each worker's first Probe is a long one.
    bool wants_long_probe() const { return policy_->wants_long_probe(); }
    void save_history() const { policy_->save_history(); }

private:
    // A routine event frees no worker and adds no work. Those are most of the traffic, so nothing
    // that grows with the farm follows them.
    enum class Event : std::uint8_t { routine, news, tick };

    void advance_to(Seconds now);
    void pack_if_wanted(const std::vector<Work>& job);
    bool abandon(const TaskSet& tasks, const std::string& reason);
    // False if there were none.
    bool apply_contact_changes();
    void on(WorkerId worker, const Report& report);
    void on(WorkerId worker, const Availability& availability);
    void on(WorkerId worker, const Probe& probe);
    void on(WorkerId worker, const Saved& saved);
    void on(WorkerId worker, const Ended& ended);
    void on(WorkerId worker, const Returned& returned);
    void note_long_attempts(const Worker& worker);
    void conclude(Attempt& attempt, const Ended& ended, bool lost_a_node);
    void review_gangs(bool at_close);
    void dispatch(Event event);
    void learn_from(const Attempt& attempt, const Ended& ended);
    bool awaits_probes();
    // No node that is left can hold a waiting task.
    bool lacks_nodes() const;
    void schedule(Event event);
    bool is_catching_up() const { return state_.now < caught_up_at_; }

    std::unique_ptr<Policy> policy_;
    FarmState state_;
    Orders orders_;
    Dispatcher dispatcher_{state_, orders_};
    Mover mover_{state_, orders_, dispatcher_};
    FailingWorkers failing_{state_, orders_};
    SpeedFlags flags_{state_, orders_};
    Outcomes outcomes_{state_, orders_, *policy_, mover_, failing_};
    Responses responses_{state_, orders_, dispatcher_, mover_, outcomes_, flags_};

    Departures departures_{state_, orders_, mover_, outcomes_};
    Gangs gangs_{state_, orders_, dispatcher_, departures_};
    Packer packer_{state_, dispatcher_, gangs_, *policy_};
    Succession succession_{state_, orders_};
    Nodes::Changes contact_changes_;
    bool packs_for_kernels_ = false;
    bool hands_over_ = false;
    bool has_saved_ = false;
    Seconds first_probe_at_ = never;
    Seconds last_tick_ = never;
    Seconds caught_up_at_ = -never;  // when fresh reports are in, after the master did not run
    Seconds stop_ends_at_ = never;
};

}  // namespace gruppetto
