// A run, whoever works for it: its record, its open jobs and its core. This carries out the core's
// orders about the first two, and leaves the orders for workers to a real or a serial farm.
#pragma once

#include "core/master_core.hpp"
#include "master/jobs/open_jobs.hpp"
#include "master/recorder.hpp"

namespace gruppetto {

// The workers' side of a run.
class Workforce {
public:
    virtual ~Workforce() = default;
    virtual void tell(const Tell& order) = 0;
    virtual void grant(GrantLeases& /*order*/) {}
    // For each decision that a worker is lost or has left.
    virtual void note_contact(const Decision& /*decision*/) {}
    virtual void send_off(NodeId /*node*/) {}
    virtual void adopt(const Adopt& /*order*/) {}
};

class Run {
public:
    // Opens the run's folder. Throws UsageError.
    Run(const Plan& plan, const Timing& timing, const std::string& policy, Workforce& workforce);

    Recorder& recorder() { return recorder_; }
    const Recorder& recorder() const { return recorder_; }
    MasterCore& core() { return core_; }
    const MasterCore& core() const { return core_; }
    const FarmState& state() const { return core_.state(); }
    const OpenJobs& jobs() const { return jobs_; }
    bool has_job() const { return !jobs_.empty(); }
    // Once it is closed, events only keep the agents' leases alive.
    bool is_closed() const { return state().phase == RunPhase::closed; }

    // `job` must stay until it is cancelled or handed back.
    void start(NumberedJob& job);
    void cancel(NumberedJob& job);
    // Due at each step. Releases the tasks whose parents are committed; true if there were commits.
    bool follow_graph();
    bool awaits_commits() const;
    // For a message: the task's name, or else its number.
    std::string label_of(TaskNumber task) const;
    std::vector<NumberedJob*> take_ended();

    void receive(NodeId from, const Heartbeat& heartbeat);
    void receive(const FromWorker& event);
    void receive(const Completion& completion);
    void receive(const SavedState& state);
    // Returns where it is stored, if it is kept for an attempt.
    std::optional<OutputExtent> receive(const Output& output);
    // For any other event: `event` passes it to the core, with the time.
    void apply(const std::function<void(MasterCore&, Seconds)>& event);
    void tick();

    void drain();
    void stop();
    // Hands back the jobs that are still open.
    std::vector<NumberedJob*> close();

private:
    // The bytes that came with an event, which the core does not see.
    struct Attachment {
        const Completion* completion = nullptr;
        const SavedState* state = nullptr;
    };

    void carry_out_orders(Attachment attachment);
    void commit(const AttemptFact& attempt, const Completion* completion);

    void note_skipped();

    Workforce& workforce_;
    Recorder recorder_;
    OpenJobs jobs_;
    MasterCore core_;
    NumberedJob* graph_job_ = nullptr;               // a run has at most one list of commands
    std::map<AttemptId, Completion> leads_answers_;  // that wait for the other nodes of their gangs
};

}  // namespace gruppetto
