#pragma once

#include <map>
#include <memory>

#include "core/work.hpp"
#include "master/jobs/output_order.hpp"
#include "master/jobs/plan.hpp"

namespace gruppetto {

struct Receipt;
class TaskGraph;

// Where each of a row of items of varying size begins, and where the last ends.
std::vector<std::size_t> item_offsets(std::string_view items, std::uint64_t expected_count);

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
    std::string place_of(std::uint64_t position) const {
        return submission_->origins.place_of(position);
    }
    bool is_from_run(std::uint64_t position) const {
        return submission_->origins.lines.at(position) > Origins::of_run;
    }
    // Null if no command has attributes.
    const std::shared_ptr<const TaskTable>& table() const { return submission_->table; }
    // The name that the user has given a task that runs, if any.
    std::string_view given_name(TaskNumber task) const;
    // Whether the command has an {in}, which counts only with `after`.
    bool reads_parents(std::uint64_t position) const;
    bool runs(TaskNumber task) const;
    bool runs_position(std::uint64_t position) const;
    // Only for a task that runs.
    std::uint64_t position_of(TaskNumber task) const;
    // For --keep-order: takes the output of tasks that have ended, and returns what may be shown.
    OutputOrder::Extents release_output(TaskRange tasks, OutputOrder::Extents output) {
        return output_order.release(queued_, position_of(tasks.first), tasks.count,
                                    std::move(output));
    }
    // Each task has a result, a failure that stands for now, or comes after such a failure.
    bool answered() const {
        return reused + succeeded + answers.errors.size() + skipped == count();
    }

    std::vector<Work> work;  // what has to run; the job does not need it again, so it may be moved
    std::shared_ptr<TaskGraph> graph;  // in its place, if the tasks' attributes need one
    std::vector<TaskNumber> outdated;  // tasks whose checkpoints were made from other inputs
    detail::Answers answers;
    TaskNumber first_task = 0;
    std::uint64_t reused = 0;
    std::uint64_t succeeded = 0;
    std::uint64_t skipped = 0;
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

}  // namespace gruppetto
