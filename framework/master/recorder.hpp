// One session's record, and what follows from it. Each fact is journalled first. Only then, on a
// third thread, is its folder moved and its output shown, so a blocked reader stalls nothing else.
#pragma once

#include <map>
#include <set>

#include "master/catalogue.hpp"
#include "master/checkpoint_store.hpp"
#include "master/console.hpp"
#include "master/joblog.hpp"
#include "master/journal_writer.hpp"
#include "master/serial_queue.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

class Recorder {
public:
    // Opens the run's folder. Throws UsageError.
    explicit Recorder(const Plan& plan);

    const RunFolder& folder() const { return run_.folder; }
    // The run's clock.
    Seconds now() const;

    // From the thread that submits.
    void admit(NumberedJob& job);
    // Returns once all that has been recorded is journalled and shown. False if it cannot be.
    bool catch_up();

    // From the master's thread.
    void enrol(const WorkerEnrolled& worker);
    void store(const Output& output);
    // `delivery` is the worker's word on this attempt, if there is one. Returns a failure's cause.
    std::string record(const AttemptFact& attempt, const Delivery* delivery, NumberedJob* job);
    // For an entry from which nothing follows.
    void append(const Entry& entry) { journal_.append(entry); }
    void keep(Snapshot snapshot);
    void print(std::vector<OutputExtent> output);
    // Valid until the task's next checkpoint.
    Origin origin_of(const Assign& assign);
    void keep_state(TaskNumber task, const Handin& handin);
    void drop_state(TaskNumber task);
    const CheckpointStore& checkpoints() const { return checkpoints_; }
    void record(const Decision& decision);
    void record(const Sample& sample);
    void notice(const Notice& notice);
    void say(std::string message);
    void show(Status status);
    void end_job();
    // After each burst of events.
    void flush();
    bool overloaded() const;
    // Why the run cannot be written any more.
    std::optional<std::string> failure() const;

    // Ends the journal, writes run.h5 and prints the summary. False if anything was not written.
    bool close(bool complete);

private:
    void publish(std::function<void()> action);
    void publish_attempt(const AttemptEnded& ended, std::optional<FolderOwner> folders,
                         const std::string& name);
    void log(const AttemptFact& attempt, const Delivery& delivery, const NumberedJob& job);

    Seconds timeout_;
    bool keep_order_;
    bool overwrote_;
    std::optional<JobLog> joblog_;  // checked before the run is opened
    std::uint64_t journal_limit_;
    WritableRun run_;
    std::uint32_t session_;
    Seconds clock_origin_;
    Catalogue catalogue_;
    CheckpointStore checkpoints_;
    OutputFile output_;
    Console console_;
    SerialQueue publisher_;
    SerialQueue snapshot_writer_;  // apart, so that neither a blocked reader nor a map waits for it
    JournalWriter journal_;

    std::map<WorkerId, std::string> hosts_;
    std::map<WorkerId, Seconds> last_samples_;
    std::map<AttemptId, std::vector<OutputExtent>> unclaimed_output_;
    std::set<TaskNumber> failures_told_;
    std::set<std::string> topics_;
    std::map<Action, int> decisions_told_;
    Seconds next_pulse_ = 0;
    std::atomic<bool> status_pending_{false};
    std::atomic<bool> snapshot_pending_{false};
    bool status_shown_ = false;
    std::uint64_t reused_ = 0;
    bool told_reused_ = false;
};

}  // namespace gruppetto
