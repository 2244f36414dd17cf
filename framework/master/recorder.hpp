// One session's record, and what follows from it. Each fact is journalled first, and only then
// handed to the publisher.
#pragma once

#include <map>
#include <set>

#include "master/attempt_logs.hpp"
#include "master/committer.hpp"
#include "master/joblog.hpp"
#include "master/jobs/catalogue.hpp"
#include "master/publisher.hpp"
#include "master/value_keeper.hpp"
#include "record/checkpoint_store.hpp"
#include "record/journal_writer.hpp"
#include "record/snapshot.hpp"

namespace gruppetto {

// Between two looks at the folder of a run that has nothing to do.
constexpr Seconds idle_look_period = 2;

class Recorder {
public:
    // Opens the run's folder. Throws UsageError.
    explicit Recorder(const Plan& plan);
    ~Recorder();

    const RunFolder& folder() const { return run_.folder; }
    // As it was before this session.
    const History& past() const { return run_.past->history(); }
    std::uint32_t session() const { return session_; }
    // False while another master may be taking the run.
    bool holds_run_firmly() const { return run_.claim->is_firm(); }
    bool has_lost_run() const { return run_.claim->loss().has_value(); }
    // The run's clock.
    Seconds now() const;

    // From the thread that submits.
    void admit(NumberedJob& job);
    // Returns once all that has been recorded is journalled, and what the receipt names is
    // published. False if it cannot be.
    bool catch_up(const Receipt* receipt = nullptr);

    // From the thread that serves requests. The last four throw if the run cannot be written.
    // For a list that the journal has already, as `present` shows.
    void admit_again(NumberedJob& job, const History& present, const Options& options);
    // Returns once all that has been recorded is journalled, and its folders are in place.
    void settle_files();
    std::uint64_t records() const { return journal_.records(); }
    bool is_idle() const { return is_idle_; }
    void fail(const std::exception& error) { journal_.fail(error); }
    void note_job_has_begun();
    void write_journal();
    void make_durable();
    void verify_claim() const { run_.claim->verify(); }

    // From the master's thread.
    void enrol(const WorkerEnrolled& worker);
    AttemptLogs& logs() { return logs_; }
    // For output that belongs to no task.
    void print_at_once(const Output& output);
    bool keeps_order() const { return keep_order_; }
    // `completion` is the worker's word on this attempt, if there is one. Returns a failure's
    // cause.
    std::string record(const AttemptFact& attempt, const Completion* completion, NumberedJob* job);
    // For an entry from which nothing follows.
    void append(const Entry& entry) { journal_.append(entry); }
    void append(const Transaction& entries, const RequestServed& served) {
        journal_.append(entries, served);
    }
    void keep(Snapshot snapshot);
    // The oldest first.
    const std::vector<Event>& latest_failures() const { return latest_failures_; }
    const std::vector<Event>& latest_decisions() const { return latest_decisions_; }
    // An open run that has nothing to do spares the file server.
    void set_idle(bool is_idle);
    // Runs once all that has been recorded so far is journalled, on another thread.
    void when_journalled(std::function<void()> action) { journal_.then(std::move(action)); }
    // Runs once the task's folder is in place, on another thread.
    void after_files_of(TaskNumber task, std::function<void()> action) {
        change_files(task, std::move(action), std::make_shared<Receipt>());
    }
    // For looks at the run's folder, and for changes to it that the journal does not name.
    void do_aside(std::function<void()> look) { side_work_.post(std::move(look)); }
    void change_aside(std::function<void()> change);
    // An attempt of the last session goes on in this one.
    void adopt(AttemptId attempt, const AttemptFolder& folder);
    // Whether the stored output has all that an attempt of the last session believes it to have.
    bool has_output_of(const AttemptFolder& folder) const;
    void print(std::vector<OutputExtent> output, NumberedJob& job);
    // `from` is the checkpoint that the attempt goes on from, if there is one.
    AttemptFolder folder_for(const Assign& assign, const NumberedJob& job,
                             const StoredCheckpoint* from = nullptr);
    void keep_state(TaskNumber task, const SavedState& saved_state);
    void drop_state(TaskNumber task);
    const CheckpointStore& checkpoints() const { return checkpoints_; }
    // `task` is how a message calls the decision's task.
    void record(const Decision& decision, const std::string& task);
    std::vector<Committer::Commit> take_commits() { return committer_.take_commits(); }
    void record(const Sample& sample);
    void notice(const Notice& notice);
    void say(std::string message);
    void show(const Status& status);
    void end_job();
    // After each burst of events.
    void flush();
    bool overloaded() const;
    // Why the run cannot be written any more.
    std::optional<std::string> failure() const;

    // Ends the journal, writes run.h5 and prints the summary. False if anything was not written.
    // It waits for a slow reader of the output, until `hurry` is set.
    bool close(bool complete, const std::atomic<bool>& hurry);
    // Due before close(), if another job of the campaign is to go on. With `nodes_wait` for that,
    // no time is spent on run.h5.
    void hand_over(bool nodes_wait);

private:
    static constexpr std::size_t most_journal_backlog = 32U << 20U;

    std::uint64_t admit_table(NumberedJob& job, const Catalogue::Journal& journal);
    void publish_standing_results(NumberedJob& job, const Revision& revision);
    void note_standing_placements();
    std::string cause_of(const AttemptFact& attempt, const Completion* completion,
                         const NumberedJob& job) const;
    std::string_view results_to_journal(const AttemptFact& attempt, const Completion& completion,
                                        const NumberedJob& job);
    void commit_folder(TaskNumber task, const AttemptFact& attempt, NumberedJob& job);

    void change_files(TaskNumber task, std::function<void()> change,
                      std::shared_ptr<Receipt> receipt = {});
    void settle_folder(const AttemptKey& folder, const AttemptFact& attempt, NumberedJob* job);
    void tell_setback(const AttemptEnded& ended, const NumberedJob& job);
    void tell_failure(const AttemptEnded& failure, const NumberedJob& job);
    void log(const AttemptFact& attempt, int status, const NumberedJob& job);
    std::vector<std::string> write_record(bool& whole);
    void save_index() const;

    Seconds timeout_;
    std::uint32_t cpus_per_task_;
    bool keep_order_;
    bool is_quiet_;
    bool overwrote_;
    std::optional<JobLog> joblog_;       // checked before the run is opened
    std::optional<EarlierRun> earlier_;  // read before the run is opened, and handed on
    std::uint64_t journal_limit_;
    WritableRun run_;
    std::uint32_t session_;
    Seconds clock_origin_;
    Catalogue catalogue_;
    ValueKeeper values_;
    CheckpointStore checkpoints_;
    Committer committer_;
    std::set<TaskNumber> unplaced_ = past().placements().unplaced();  // for the next admission
    OutputFile output_;
    std::uint64_t past_output_size_ = output_.size();

    std::map<WorkerId, std::string> hosts_;
    std::vector<Seconds> last_samples_;  // by worker number
    std::vector<Event> latest_failures_;
    std::vector<Event> latest_decisions_;
    std::atomic<bool> is_idle_{false};
    std::set<TaskNumber> failures_told_;
    std::set<std::string> topics_;
    std::map<Action, int> decisions_told_;
    int memory_kills_told_ = 0;
    Seconds next_clock_mark_ = 0;
    std::atomic<bool> snapshot_pending_{false};
    bool status_shown_ = false;
    std::uint64_t reused_ = 0;
    bool told_reused_ = false;
    bool told_of_history_ = false;
    bool hands_over_ = false;
    bool nodes_wait_ = false;

    // Last, as their threads use the above.
    Publisher publisher_;
    WorkQueue side_work_;  // apart, so that no map waits for it
    JournalWriter journal_;
    AttemptLogs logs_{journal_};
};

}  // namespace gruppetto
