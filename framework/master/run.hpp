// A run, whoever works for it: its record, its open jobs and its core. This carries out the core's
// orders about the first two, and leaves the orders for workers to a real or a serial farm.
#pragma once

#include <atomic>

#include "base/doorbell.hpp"
#include "core/master_core.hpp"
#include "master/jobs/amendment.hpp"
#include "master/jobs/open_jobs.hpp"
#include "master/jobs/seeds.hpp"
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
    // True if Run::note_output_fetched() will follow.
    virtual bool fetch_output(WorkerId /*worker*/) { return false; }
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

    // Due before a job is admitted. Throws std::invalid_argument.
    void check_options(const NumberedJob& job) const {
        kernel_terms_.check(job.content().options, state().pools);
    }
    // Numbers its tasks. One thread at a time may call this without having the run.
    void admit(NumberedJob& job);
    // `job` must stay until it is cancelled, given up or handed back.
    void start(NumberedJob& job);
    // For a job whose work is withheld. Returns how many tasks it has passed on.
    std::uint64_t release(NumberedJob& job, std::uint64_t most);
    void skip(NumberedJob& future, std::string cause);
    void cancel(NumberedJob& future);
    // Its open tasks stay unfinished.
    void give_up(NumberedJob& job);
    std::uint64_t withheld_tasks() const { return withheld_tasks_; }
    // How many inputs a stream has yet to give; none if that is not known.
    void note_unread(const void* stream, std::optional<std::uint64_t> inputs);
    std::optional<std::uint64_t> unread_inputs() const;
    // The program only waits for the run's end.
    void expect_no_more() { expects_more_ = false; }
    // Whether the core has all the work that is known to come.
    bool is_end_in_sight() const;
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

    // For master/steering.hpp, which says what these are for.
    struct Standing {
        bool has_attempts = false;
        bool is_being_stopped = false;  // all of those are
        bool is_in_batch = false;
        bool is_on_silent_worker = false;
    };

    // These four may be called without having the run.
    const Doorbell& steering_bell() const { return steering_bell_; }
    bool has_unserved_additions() const { return unserved_additions_ > 0; }
    bool is_held() const { return is_held_; }
    bool awaits_reload() const { return must_reload_; }

    // Its driver keeps the workers' answers back meanwhile.
    void hold(bool is_held) { is_held_ = is_held; }
    // It changes whenever a task gets a result or a failure, or loses one.
    std::uint64_t settlements() const { return settlements_; }
    bool has_list() const { return list_ != nullptr; }
    bool takes_added_job() const;
    void add(std::unique_ptr<NumberedJob> job);
    // The list releases no task, and does not end, until it is replaced.
    void await_reload() { must_reload_ = true; }
    void replace_list(NumberedJob fresh);
    Standing standing_of(const TaskSet& tasks) const;
    void withdraw(const TaskSet& tasks, const std::string& reason);
    // For tasks that have been withdrawn, and have neither succeeded nor failed.
    void note_cancelled(const TaskSet& tasks);
    bool waits_for_tasks() const { return is_open_; }
    void stop_waiting_for_tasks() { is_open_ = false; }
    std::vector<WonAdditions> take_additions() { return std::exchange(additions_, {}); }
    void note_additions_served(bool were_refused);
    void note_refused_additions(const History& present) {
        has_refused_additions_ = !present.refused_additions().empty();
    }
    void fetch_output(TaskNumber task);
    void note_output_fetched(WorkerId worker) { owe_output_.erase(worker); }
    bool is_owed_output() const { return !owe_output_.empty(); }
    void forgo_output() { owe_output_.clear(); }

private:
    // The bytes that came with an event, which the core does not see.
    struct Attachment {
        const Completion* completion = nullptr;
        const SavedState* state = nullptr;
    };

    void drop_withheld(NumberedJob& job);
    void carry_out_orders(Attachment attachment);
    void commit(const AttemptFact& attempt, const Completion* completion);

    TaskGraph* graph() const { return list_ != nullptr ? list_->graph.get() : nullptr; }
    void note_skipped();
    void pass_over_in_output(NumberedJob& job, TaskNumber task);
    bool keeps_list_open();

    Workforce& workforce_;
    Recorder recorder_;
    OpenJobs jobs_;
    MasterCore core_;
    Seeds seeds_;
    std::uint64_t withheld_tasks_ = 0;
    std::map<const void*, std::optional<std::uint64_t>> unread_;  // by stream
    bool expects_more_ = true;
    NumberedJob* list_ = nullptr;  // of commands; a run has at most one
    std::map<NumberedJob*, std::unique_ptr<NumberedJob>> added_jobs_;
    // They wait for the other nodes of their gangs, each with a copy of its results.
    std::map<AttemptId, std::pair<Completion, Bytes>> leads_answers_;

    KernelTerms kernel_terms_;
    bool is_open_;
    Seconds idle_timeout_;
    Seconds last_busy_ = 0;
    Doorbell steering_bell_;
    std::atomic<bool> is_held_{false};
    std::atomic<bool> must_reload_{false};
    std::uint64_t settlements_ = 0;
    std::vector<WonAdditions> additions_;
    std::atomic<std::size_t> unserved_additions_{0};
    bool has_refused_additions_ = false;
    std::set<WorkerId> owe_output_;
};

}  // namespace gruppetto
