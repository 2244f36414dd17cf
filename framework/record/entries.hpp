// What a journal holds, as it is in memory; stored_fields.hpp says how it is stored. In an entry
// that was read, views point into the journal.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "model/facts.hpp"
#include "model/host_reading.hpp"
#include "model/output_extent.hpp"
#include "model/process_identity.hpp"
#include "model/program_file.hpp"

namespace gruppetto {

// A session is one start of the master. A resume goes on at the time where the journal left off.
struct SessionStarted {
    std::uint32_t session = 0;  // from 1
    Seconds time = 0;
    double unix_time = 0;
    std::string gruppetto_version;
    bool kernels = false;
    std::string policy;
    bool idempotent = false;
    double idle_watts = 0;
    double peak_watts = 0;
    std::string master_host;
    std::vector<ProgramFile> program;
    std::string slurm_job{};  // empty outside Slurm
    std::string slurm_nodes{};
    std::uint32_t slurm_restarts = 0;
    bool requeued = false;  // the same job goes on, so failures and used retries stand
    std::string
        campaign{};  // shared by the sessions of one `submit --jobs`, which follow each other
    std::string options{};  // the flags that `gruppetto run RUN` goes on with, as shell words
    bool has_seed = false;
    std::uint64_t seed = 0;
};

struct WorkerEnrolled {
    WorkerId worker{};
    std::string host;
    std::string cpu_set;
    std::uint32_t host_cpus = 0;
    Seconds joined_at = 0;  // of a guest; 0 for a worker that belongs to the whole session
};

// The most tasks of a stream that have one identity.
constexpr std::uint32_t largest_block = 16384;

// Tasks seen for the first time.
struct TasksAdded {
    TaskNumber first = 0;
    std::string_view identities;    // 8 bytes a task, or a block
    std::string_view name;          // the command, or the kernel
    std::uint32_t result_size = 0;  // as detail::ItemFormat has it
    std::uint32_t block = 0;        // how many tasks, if they are a block of a stream

    bool is_block() const { return block > 0; }
    TaskRange tasks() const {
        return {first, is_block() ? block : identities.size() / sizeof(std::uint64_t)};
    }
};

// Known tasks that a resume runs again.
struct TasksRequeued {
    std::vector<TaskRange> ranges;
};

constexpr std::int32_t no_exit_code = -1;

struct AttemptEnded {
    std::uint32_t session = 0;
    AttemptFact attempt;
    std::string origin;  // of a failed command: its file and line
    std::string cause;
    std::vector<OutputExtent> output;
    std::string_view results;               // for a command, the tasks that it has added
    std::int32_t exit_code = no_exit_code;  // of a command; 128 plus the signal that killed it
    std::string input{};                    // of a failed kernel, in brief
};

// Written every second, so that a killed run's length is known and a live master can be told.
struct ClockMark {
    Seconds time = 0;
};

struct SessionEnded {
    Seconds time = 0;
    bool complete = false;    // the input was worked through, so tasks not in it are dropped
    bool hands_over = false;  // another job of the campaign is to go on
};

// What the user declared for tasks that were just added.
struct TaskSizes {
    TaskNumber first = 0;
    std::vector<double> sizes;
};

// An attempt goes on in the folder of an earlier one.
struct FolderTakenOver {
    FolderOwner attempt;
    FolderOwner folder;
};

// The program has cancelled the task's future, or another task has taken its name.
struct TaskDropped {
    TaskNumber task = 0;
};

// About the host of `worker`.
struct HostSample {
    Seconds time = 0;
    WorkerId worker{};
    HostReading reading;
};

// For the `seconds` before `time`, messages waited for the master.
struct MasterDelay {
    Seconds time = 0;
    Seconds seconds = 0;
};

// Where the session's commands run, and where the run lay at that time. Both paths are absolute.
struct WorkFolder {
    std::string workdir;
    std::string run_folder;
    TaskNumber first_new_task = 0;
};

struct WorkerProcess {
    WorkerId worker{};
    std::string pid_space;
    std::int32_t pid = 0;
    std::uint64_t birth = 0;
    // What its node was in an earlier session, whose leases it has brought along.
    std::uint32_t earlier_session = 0;
    WorkerId earlier_worker{};

    ProcessIdentity process() const { return {pid_space, pid, birth}; }
};

// How long the session's tasks can outlive a master that dies, until the next LeaseBound. A resume
// waits that long, so that no task runs twice at once.
struct LeaseBound {
    Seconds seconds = 0;
    Seconds young_seconds = never;  // the same for the tasks that no LongAttempt names
};

// A task's attributes, which replace any that it had.
struct TaskDeclared {
    TaskNumber task = 0;
    std::string_view name;
    std::string_view attributes;     // all of them, as Attributes::text() gives them
    std::vector<TaskRange> parents;  // in the order of its `after`
    TaskNumber parents_as = 0;       // in their place: a task that has the same ones now
};

// The commands that the run holds from now on, in the order of its input. Those that are added
// later follow them.
struct TasksListed {
    std::vector<TaskRange> ranges;
    TaskNumber first_unlisted = 0;
};

// They will not run, as a task that they come after has no result.
struct TasksSkipped {
    std::vector<TaskRange> ranges;
};

// By `gruppetto cancel`. They stay so until they are redone.
struct TasksCancelled {
    std::vector<TaskRange> ranges;
};

// The records in the next `bytes` are all that the request does, and count only if all are there.
struct RequestServed {
    std::string id;
    std::vector<TaskRange> tasks;  // that its answer names
    std::uint64_t bytes = 0;
};

// By `gruppetto close`: the run does not wait for more tasks.
struct RunClosed {
    bool is_ahead = false;  // of a session that has yet to start
};

// What an attempt that is still running has printed, or has taken over from an earlier one.
struct OutputStored {
    std::uint32_t number = 0;  // of the attempt
    std::vector<OutputExtent> output;
};

// The tasks that a winner had asked to add could not be taken. This stands until it runs again.
struct AdditionsRefused {
    TaskNumber task = 0;
    std::string sentence;
};

// For --keep-values: the inputs of tasks that have ended, and what it takes to read them and their
// results.
struct InputsKept {
    TaskRange tasks;
    std::string_view kernel;
    std::string_view input_type;  // as gruppetto/detail/value_type.hpp has it
    std::string_view result_type;
    std::uint32_t input_size = 0;  // as detail::ItemFormat has it
    std::uint32_t result_size = 0;
    std::string_view inputs;  // none if their type is empty
};

// Comes before the end of a task that has a folder, which is then moved and published.
struct FolderDue {
    TaskNumber task = 0;
};

// That has been done, by this master or by one that has found it undone.
struct FolderPlaced {
    TaskNumber task = 0;
    bool is_published = true;  // or need not be
};

using Entry = std::variant<SessionStarted, WorkerEnrolled, TasksAdded, TasksRequeued, AttemptEnded,
                           Sample, Decision, ClockMark, SessionEnded, TaskSizes, FolderTakenOver,
                           TaskDropped, HostSample, MasterDelay, WorkFolder, WorkerProcess,
                           LeaseBound, ProbeSample, LongAttempt, TaskDeclared, TasksListed,
                           TasksSkipped, TasksCancelled, RequestServed, RunClosed, OutputStored,
                           AdditionsRefused, InputsKept, FolderDue, FolderPlaced>;

}  // namespace gruppetto
