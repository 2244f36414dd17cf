// Holds a list of commands against what the run has done, and finds which of them have to run: what
// has changed, what follows from that, and no more.
#pragma once

#include "record/declarations.hpp"
#include "record/run_folder.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {

// Part of a command's identity, beside its text: its name, or else what it reads and writes. Other
// attributes may change without making it another task. 0 if it has none of these.
std::uint64_t distinction_of(const Attributes& attributes);

class Revision {
public:
    struct Inputs {
        const History& past;
        const Declarations& declared;
        const TaskTable& table;
        RunFolder folder;
        std::function<bool(TaskNumber)> failure_stands;
        std::function<bool(Position)> reads_parents;  // through {in}
    };

    // `numbers` are by position; those beyond the past's are new tasks'.
    Revision(Inputs inputs, std::vector<TaskNumber> numbers);

    Position count() const { return static_cast<Position>(numbers_.size()); }
    TaskNumber number_of(Position position) const { return numbers_[position]; }
    bool is_new(Position position) const { return numbers_[position] > in_.past.last_task(); }
    bool runs(Position position) const { return reasons_[position] > Reason::failure_stands; }
    bool is_cancelled(Position position) const {
        return reasons_[position] == Reason::is_cancelled;
    }
    bool has_result(Position position) const { return reasons_[position] == Reason::has_result; }
    // What an earlier session has left of it was made from other inputs.
    bool is_outdated(Position position) const {
        return reasons_[position] >= Reason::folder_is_gone;
    }
    // The replaced and outdated tasks that may have left files in the run's folder. Those are set
    // aside before the journal learns of the revision.
    std::vector<TaskNumber> with_outdated_files() const;
    // Tasks that would run, but come after one that is cancelled or stands as failed.
    std::vector<TaskRange> blocked() const;
    // For a task that runs.
    std::string why(Position position) const;
    // When the attempt ended whose result stands.
    Seconds won_at(TaskNumber task) const { return task < won_at_.size() ? won_at_[task] : 0; }
    // Earlier tasks whose names have gone to others.
    const std::vector<TaskNumber>& replaced() const { return replaced_; }

    // Passes on a TaskDeclared for each task of which the journal does not have all.
    void declare(const std::function<void(const Entry&)>& journal) const;

private:
    enum class Reason : std::uint8_t {
        has_result,
        is_cancelled,
        failure_stands,
        is_new,
        has_changed,
        has_no_result,
        folder_is_gone,
        has_other_parents,
        follows_parent,
    };

    Reason own_reason_of(Position position) const;
    void find_replaced();
    std::vector<TaskRange> parents_of(JoinId join) const;
    void compare_parents();
    void follow_parents();
    // True if it has found any.
    bool find_lost_folders();

    Inputs in_;
    const Dependencies& dependencies_;
    std::vector<TaskNumber> numbers_;
    std::vector<Reason> reasons_;
    std::vector<bool> has_same_parents_;
    std::vector<Seconds> won_at_;  // by number
    std::vector<TaskNumber> replaced_;
};

}  // namespace gruppetto
