#pragma once

#include <map>
#include <memory>

#include "core/work.hpp"
#include "kernels/shared_bytes.hpp"
#include "master/jobs/output_order.hpp"
#include "master/jobs/plan.hpp"
#include "master/jobs/receipt.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto {

class TaskGraph;

// Where each of a row of items of varying size begins, and where the last ends.
std::vector<std::size_t> item_offsets(std::string_view items, std::uint64_t expected_count);

// How a step's tasks stand.
struct StepCount {
    std::uint64_t tasks = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t failed = 0;
    std::uint64_t unwanted = 0;  // skipped or cancelled
};

// Results that follow each other in the journal of an earlier session.
struct StoredResults {
    std::uint64_t position = 0;  // of the first
    std::string_view bytes;
};

// A submission with its tasks numbered and its inputs indexed.
class NumberedJob {
public:
    explicit NumberedJob(Submission submission);

    StepId step() const { return StepId{submission_->job.kernel}; }
    std::uint64_t count() const { return submission_->job.count; }
    const detail::Job& content() const { return submission_->job; }
    const auto& shared() const { return submission_->job.shared; }
    // As they count for its tasks' identities: 0 for one that takes a future, and none with keys.
    const std::vector<std::uint64_t>& shared_hashes() const { return shared_hashes_; }
    // Keeps the inputs and shared arguments, for a worker that is still being sent them.
    std::shared_ptr<const void> owner() const { return submission_; }

    bool is_future() const { return submission_->call == Submission::Call::submit; }
    bool is_block() const { return submission_->call == Submission::Call::block; }
    bool is_streamed() const { return is_block() || submission_->call == Submission::Call::stream; }
    const std::optional<Lineage>& lineage() const { return submission_->lineage; }
    const std::optional<TaskKeys>& keys() const { return submission_->keys; }
    const auto& late_in_stream() const { return submission_->late_in_stream; }
    // Whether its work goes to the core only by Run::release().
    bool is_released_later() const { return is_streamed() || lineage(); }
    // How many tasks still wait for that.
    std::uint64_t withheld() const;
    // Gives it the arguments that its futures stood for.
    void complete(detail::Job whole);

    // By position among the inputs.
    std::string_view inputs(std::uint64_t position, std::uint64_t count) const;
    std::string_view input(std::uint64_t position) const;
    // The rest of that input, if it lies in the caller's memory. Such a task travels alone.
    std::string_view borrowed(std::uint64_t position) const;
    std::uint64_t identity(std::uint64_t position, std::uint64_t seed) const;
    std::uint64_t block_identity(std::uint64_t seed) const;
    // Empty without --seed.
    std::vector<std::uint64_t> seeds_from(std::uint64_t position, std::uint64_t count) const;
    // Those of all borrowed inputs, by position. They are large, so several threads hash them.
    std::map<std::uint64_t, std::uint64_t> borrowed_identities(std::uint64_t seed) const;
    // Unknown unless the user has declared it.
    double size(std::uint64_t position) const;
    std::string name(std::uint64_t position) const;
    std::string origin(std::uint64_t position) const;
    std::string place_of(std::uint64_t position) const {
        return submission_->origins.place_of(position);
    }
    // 0 unless it has been read from the run's own record.
    TaskNumber number_in_run(std::uint64_t position) const;
    // Null if no command has attributes.
    const std::shared_ptr<const TaskTable>& table() const { return submission_->table; }
    // The name that the user has given a task that runs, if any.
    std::string_view given_name(TaskNumber task) const;
    // Whether the command has an {in}, which counts only with `after`.
    bool reads_parents(std::uint64_t position) const;
    bool runs(TaskNumber task) const;
    std::vector<TaskRange> tasks_that_run() const;
    bool runs_position(std::uint64_t position) const;
    // Only for a task that runs.
    std::uint64_t position_of(TaskNumber task) const;
    // For --keep-order: takes the output of tasks that have ended, and returns what may be shown.
    OutputOrder::Extents release_output(TaskRange tasks, OutputOrder::Extents output) {
        return output_order.release(queued_, position_of(tasks.first), tasks.count,
                                    std::move(output));
    }
    // The same for what another job of the same list has held back.
    OutputOrder::Extents take_over_output(NumberedJob& earlier) {
        return output_order.take_over(queued_, std::move(earlier.output_order));
    }
    // The id under which the core knows the task's step.
    StepId step_at(std::uint64_t position) const;
    // A program gets an error for each of its tasks that is cancelled.
    void note_cancelled(TaskNumber task, std::uint64_t position);
    void note_payload(std::uint64_t position, std::string_view of_failure) {
        if (!of_failure.empty()) failure_payloads[position] = of_failure;
    }
    // The kernel's task has ended in an earlier session, and does not run again.
    void note_standing(TaskNumber task, std::uint64_t position);
    const std::vector<QueuedRange>& standing() const { return standing_; }
    std::uint64_t failed() const;
    // Each task has a result or a failure that stands for now, or will not run.
    bool answered() const { return reused + succeeded + failed() + skipped + cancelled == count(); }
    const std::shared_ptr<Receipt>& own_receipt() {
        if (!receipt) receipt = std::make_shared<Receipt>();
        return receipt;
    }
    // For new tasks that come after no others, and follow `first` in number.
    void number_from(TaskNumber first);

    std::vector<Work> work;  // what has to run; the job does not need it again, so it may be moved
    std::shared_ptr<TaskGraph> graph;  // in its place, if the tasks' attributes need one
    std::vector<TaskNumber> outdated;  // tasks whose checkpoints were made from other inputs
    detail::Answers answers;
    std::map<std::uint64_t, std::string> failure_payloads;  // by position
    std::vector<StoredResults> stored_results;  // of a stream, in place of reused answers
    std::vector<std::uint64_t> seeds;           // by position, with --seed
    TaskNumber first_task = 0;
    std::uint32_t generation = 1;  // of a future: its result is the nth that its task has had
    std::string skipped_because;   // of a future
    std::uint64_t reused = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t skipped = 0;
    std::uint64_t cancelled = 0;
    // For commands, by id, as they stand at the job's start.
    std::vector<std::string> step_names;
    std::vector<StepCount> step_counts;
    bool wants_graph = false;  // whatever its attributes, as tasks may be added to it
    bool is_added = false;     // beside the run's list of commands
    OutputOrder output_order;
    std::shared_ptr<Receipt> receipt;  // once something of it is to be published
    Seconds answered_at = 0;
    bool is_among_answered = false;  // of the open jobs
    bool awaited = false;  // until a caller asks for it, a failure can still be taken back

private:
    friend class Catalogue;

    // Returns whether the task follows the one queued last, in number and in position.
    bool add_queued(TaskNumber task, std::uint64_t position);

    std::shared_ptr<const Submission> submission_;
    std::optional<CommandSteps> programs_;  // in place of the table's steps
    detail::ItemFormat format_;
    std::vector<std::uint64_t> offsets_;  // unless inputs have a fixed size
    std::vector<std::uint64_t> shared_hashes_;
    std::vector<QueuedRange> standing_;
    std::vector<QueuedRange> queued_;                   // in order of position
    std::map<TaskNumber, std::size_t> queued_by_task_;  // each range's index, by its first task
};

}  // namespace gruppetto
