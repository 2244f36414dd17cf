// The master's loop: messages from the wire go to the run, and the core's orders for workers go
// back out. A session is one start of the master. One thread at a time uses it.
#pragma once

#include <deque>

#include "base/awake_clock.hpp"
#include "master/arrivals.hpp"
#include "master/confirmations.hpp"
#include "master/door.hpp"
#include "master/enrolment.hpp"
#include "master/guests.hpp"
#include "master/host_watchers.hpp"
#include "master/lease_bounds.hpp"
#include "master/run_status.hpp"
#include "master/shipper.hpp"
#include "master/stop_check.hpp"

namespace gruppetto {

class Session : private Workforce {
public:
    // Opens the run and puts the agents to work. Throws UsageError.
    Session(Plan plan, Roster& roster);

    Plan& plan() { return plan_; }
    Run& run() { return run_; }
    const Run& run() const { return run_; }
    StopCheck& stop_check() { return stop_check_; }
    const std::optional<Access>& access() const { return door_.access(); }

    // Handles what has arrived. True if that was more than heartbeats and readings.
    bool step();
    // Sends what has been ordered since.
    void flush() { roster_.wire().flush(); }
    std::vector<NumberedJob*> take_ended();
    // How long the master can sleep without holding up a worker.
    Seconds slack();

    bool drain_wanted() const { return drain_wanted_; }
    // Nodes that talk TCP come once the run is open. This waits for them, though not for long.
    // Throws UsageError if they cannot hold a task.
    void await_planned_agents();
    // In a campaign, only the master's own job drains. False if that has begun before.
    bool drain();
    // As StopCheck::cannot_finish(), or because no agent that can work has come.
    std::optional<StopReason> cannot_finish();
    // Whether another job of the campaign is to go on, if this master stops for that cause.
    bool is_followed_after(RunEnd::Cause cause) const;
    void stop(RunEnd::Cause cause = RunEnd::Cause::finished);
    // No task runs and the hosts have been read for the last time, or it is too late for that.
    bool has_stopped() const;
    std::vector<NumberedJob*> close();
    // Those that the user has been told of, so none that fell silent after the run was closed.
    std::set<int> silent_peers() const;

private:
    // Each returns whether more is likely to follow soon.
    bool handle(const Roster::Member& agent, const Heartbeat& heartbeat);
    bool handle(const Roster::Member& agent, const HostNews& news);
    bool handle(const Roster::Member& agent, AgentMessage& message);
    bool handle(int peer, AgentMessage message);
    // A run that is stopping needs them, whatever it was held for.
    bool keeps_answers_back() const {
        return run_.is_held() && run_.state().phase < RunPhase::stopping;
    }
    void greet(int peer, const Hello& hello);
    void tick();
    void log_changes_of_wire();
    bool has_tcp_nodes() const;
    bool waits_for_ranks_to_return();

    void tell(const Tell& order) override;
    void grant(GrantLeases& order) override;
    void note_contact(const Decision& decision) override;
    void send_off(NodeId node) override;
    void adopt(const Adopt& order) override;
    bool fetch_output(WorkerId worker) override;

    Plan plan_;
    Roster& roster_;
    Run run_;
    StopCheck stop_check_{plan_, run_};
    LeaseBounds lease_bounds_{plan_, run_};
    Enrolment enrolment_{plan_, roster_, run_.recorder(), run_.core()};
    Arrivals arrivals_{plan_, roster_, run_, enrolment_, lease_bounds_};
    Guests guests_{plan_, roster_, run_};
    Confirmations confirmations_{roster_, run_.recorder()};
    Door door_{plan_, roster_, run_.recorder()};
    HostWatchers watchers_{run_.state().nodes, roster_};
    Allotment allotment_{roster_, run_.state()};
    Shipper shipper_{plan_, roster_, run_.recorder(), allotment_};
    RunStatus status_{run_, roster_};

    std::deque<std::pair<int, Bytes>> kept_answers_;  // with their peers
    AwakeClock roll_clock_;
    std::set<int> silent_at_close_;
    bool drain_wanted_ = false;
    bool is_draining_ = false;
    std::map<Frame::Kind, int> complaints_told_;
    Seconds mpi_failed_at_ = never;
    Seconds last_transfer_ = -never;
    Seconds last_task_length_ = 0;
    Seconds next_tick_ = 0;
};

}  // namespace gruppetto
