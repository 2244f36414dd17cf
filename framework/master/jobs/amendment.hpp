// What a request changes in a run, worked out from the journal before anything is changed. A master
// and a command on a login node both do this, so a request means the same to a live run and to any
// other. Failures are UsageError.
#pragma once

#include "master/jobs/plan.hpp"
#include "model/task_set.hpp"
#include "record/journal.hpp"
#include "record/requests.hpp"
#include "record/task_index.hpp"

namespace gruppetto {

struct Amendment {
    Transaction entries{};
    std::vector<TaskRange> tasks{};  // for the answer
    // What they have done so far no longer counts, so no attempt of theirs may go on.
    TaskSet outdated{};
    std::vector<std::pair<TaskNumber, std::string>> with_files{};  // among those, with their names
    TaskSet cancelled{};
    // New tasks, numbered as in `tasks`, which have no bearing on any other.
    std::optional<Submission> appended{};
    // A live master has to read its list of commands again.
    bool revises_list = false;

    // Due before the entries are journalled. A live master removes checkpoints by itself.
    void set_files_aside(const RunFolder& folder, bool checkpoints_too = true) const;
};

// One request of `gruppetto add`, or all that an attempt has made.
struct Additions {
    std::vector<AddTasks> parts;
    TaskNumber adder = 0;  // if they are from a task
    // An earlier attempt of it may have won too, and these take the place of what that has added.
    bool may_repeat = false;

    // By the first task that has each.
    ShapesInUse shapes(const Terms& defaults) const;
};
Additions additions_in(std::string_view sealed_pieces, TaskNumber adder);

// What an attempt that has won had asked to add.
struct WonAdditions {
    WonAdditions(std::uint32_t session, const AttemptFact& attempt, std::string_view sealed);

    Additions open() const;

    TaskNumber task;
    bool is_first_attempt;
    std::string id;  // under which the journal notes that they are served
    Bytes pieces;
};

class Amender {
public:
    // `index` must have caught up with the journal. A live master gives its `defaults` and `steps`.
    explicit Amender(const TaskIndex& index, bool is_live = false, Terms defaults = {},
                     StepNames steps = {});

    // Whether add() gives `appended`, which takes no time in proportion to the run.
    bool only_appends(const Additions& additions) const;
    Amendment add(const Additions& additions) const;
    Amendment cancel(const CancelTasks& request) const;
    Amendment redo(const RedoTasks& request) const;
    Amendment close(const CloseRun& request) const;
    // The list of a job that has yet to start, as that job would enter it.
    Amendment enter(const JobTasks& queued) const;
    Amendment amend(const Request& request) const;

private:
    std::filesystem::path workdir_or(const std::filesystem::path& first) const;
    TaskList list_of(const Additions& additions, const std::filesystem::path& workdir) const;
    Amendment begin(const std::filesystem::path& workdir) const;
    Amendment append(TaskList tasks, const std::filesystem::path& workdir) const;

    const TaskIndex& index_;
    RunFolder folder_;  // absolute
    bool is_live_;
    Terms defaults_;
    StepNames steps_;
};

// Throws UsageError for the run of a linked program.
void require_commands(bool has_kernels, const RunFolder& folder);

}  // namespace gruppetto
