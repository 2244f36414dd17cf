// Task identity. Tasks are numbered at first sight, and a resume knows them again by their content:
// the nth task with some content in this session is the nth with that content in the journal.
#pragma once

#include "core/farm_state.hpp"
#include "master/jobs/kernel_identity.hpp"
#include "master/jobs/moved_project.hpp"
#include "master/jobs/output_order.hpp"
#include "master/jobs/past_durations.hpp"
#include "master/jobs/plan.hpp"
#include "record/command_steps.hpp"
#include "record/history.hpp"

namespace gruppetto {

struct Receipt;

// A submission with its tasks numbered and its inputs indexed.
class NumberedJob {
public:
    explicit NumberedJob(Submission submission);

    StepId step() const { return StepId{submission_->job.kernel}; }
    std::uint64_t count() const { return submission_->job.count; }
    const std::vector<std::string>& shared() const { return submission_->job.shared; }
    const std::vector<std::uint64_t>& shared_hashes() const { return shared_hashes_; }
    // Keeps the inputs and shared arguments, for a worker that is still being sent them.
    std::shared_ptr<const void> owner() const { return submission_; }

    // By position among the inputs.
    std::string_view inputs(std::uint64_t position, std::uint64_t count) const;
    std::string_view input(std::uint64_t position) const;
    // The rest of that input, if it lies in the caller's memory. Such a task travels alone.
    std::string_view borrowed(std::uint64_t position) const;
    std::uint64_t identity(std::uint64_t position, std::uint64_t seed) const;
    // Those of all borrowed inputs, by position. They are large, so several threads hash them.
    std::map<std::uint64_t, std::uint64_t> borrowed_identities(std::uint64_t seed) const;
    // Unknown unless the user has declared it.
    double size(std::uint64_t position) const;
    std::string name(std::uint64_t position) const;
    std::string origin(std::uint64_t position) const;
    bool runs(TaskNumber task) const;
    // Only for a task that runs.
    std::uint64_t position_of(TaskNumber task) const;
    // For --keep-order: takes the output of tasks that have ended, and returns what may be shown.
    OutputOrder::Extents release_output(TaskRange tasks, OutputOrder::Extents output) {
        return output_order.release(queued_, position_of(tasks.first), tasks.count,
                                    std::move(output));
    }
    // Each task has a result, or a failure that stands for now.
    bool answered() const { return reused + succeeded + answers.errors.size() == count(); }

    std::vector<Work> work;  // what has to run; the job does not need it again, so it may be moved
    detail::Answers answers;
    TaskNumber first_task = 0;
    std::uint64_t reused = 0;
    std::uint64_t succeeded = 0;
    OutputOrder output_order;
    std::shared_ptr<Receipt> receipt;  // once something of it is to be published
    Seconds answered_at = 0;
    bool awaited = false;  // until a caller asks for it, a failure can still be taken back

private:
    friend class Catalogue;

    // Returns whether the task follows the one queued last, in number and in position.
    bool add_queued(TaskNumber task, std::uint64_t position);

    std::shared_ptr<const Submission> submission_;
    detail::ItemFormat format_;
    std::vector<std::uint64_t> offsets_;  // unless inputs have a fixed size
    std::vector<std::uint64_t> shared_hashes_;
    std::vector<QueuedRange> queued_;                   // in order of position
    std::map<TaskNumber, std::size_t> queued_by_task_;  // each range's index, by its first task
};

class Catalogue {
public:
    // `past` must outlive it. In a `requeued` job, failures and used retries stand.
    Catalogue(const History& past, const std::string& run_folder, const Options& options,
              bool requeued, std::optional<EarlierRun> earlier = {});

    // Fills in the job's work and its reused results, and passes on what the journal must learn.
    void admit(NumberedJob& job, const std::function<void(const Entry&)>& journal);
    const WorkFolder& place() const { return place_; }
    const MovedProject& moved_project() const { return moved_; }
    // What the user should know of the latest job, if --history has not helped with it.
    std::optional<std::string> take_remark() { return std::exchange(remark_, {}); }

private:
    struct Known {
        std::uint64_t identity;
        TaskNumber task;
    };
    struct StoredResults {
        TaskRange tasks;
        std::string_view bytes;
        std::vector<std::size_t> offsets{};  // made on first use, unless results have a fixed size
    };

    KernelIdentity identity_seeds(const NumberedJob& job);
    Work with_its_past(Work work, TaskNumber task) const;
    TaskNumber claim(std::uint64_t identity);
    TaskNumber claim(const NumberedJob& job, std::uint64_t position, std::uint64_t identity,
                     const KernelIdentity& seeds);
    std::uint64_t past_identity(const TasksAdded& group, TaskNumber task) const;
    const TasksAdded& past_group(TaskNumber task);
    void index_the_rest();
    std::string_view stored_result(TaskNumber task, detail::ItemFormat format);
    bool reuse(NumberedJob& job, TaskNumber task, std::uint64_t position,
               detail::ItemFormat format);
    std::vector<Pace> past_paces(const NumberedJob& job, const CommandSteps& steps);
    std::vector<double> sizes_by_history(const NumberedJob& job, std::uint64_t seed);
    void queue(NumberedJob& job, const Work& work, std::uint64_t position);

    const History& past_;
    std::map<StepId, KernelIdentity> kernels_;
    WorkFolder place_;
    MovedProject moved_;
    std::uint32_t failures_kept_;  // the most that a task which runs again starts with
    std::map<TaskNumber, AttemptEnded> standing_failures_;
    std::optional<EarlierRun> earlier_;
    std::optional<std::string> remark_;
    OwnSizes own_sizes_;
    std::map<std::string, Pace> paces_;  // by kernel; commands have no name
    TasksAdded last_group_;              // that past_group() has read
    // While kernels repeat the past in order, nothing is searched. 0 once they have not.
    TaskNumber next_in_order_ = 1;
    std::vector<Known> known_;  // sorted
    std::vector<bool> claimed_;
    std::map<TaskNumber, StoredResults> results_;
    TaskNumber last_task_;
    std::uint64_t reused_end_ = 0;  // the position after the result reused last
};

}  // namespace gruppetto
