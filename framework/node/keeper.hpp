// The keeper: the process that starts, slows and ends a worker's tasks.
//
// It runs no user code and is a process apart from its agent, so it can end a task's whole tree
// when the agent dies or lets the lease run out. Each worker has its own, which is the subreaper of
// its tasks, so that every process and its CPU time belong to one task.
#pragma once

#include <memory>
#include <stdexcept>

#include "base/awake_clock.hpp"
#include "model/command_setting.hpp"
#include "node/runner_channels.hpp"
#include "node/worker_setup.hpp"

namespace gruppetto {

namespace keeper {

struct Configure {
    WorkerSetup setup;
    std::string scratch;  // a folder that the keeper removes at its end

    void fields(auto& visit) { visit(setup, scratch); }
};

struct RunCommand {
    Assign assign;
    FolderOwner folder;
    std::string command;
    Seconds asked_at = 0;  // the job may be paused before the keeper reads this

    CommandSetting setting{};

    void fields(auto& visit) { visit(assign, folder, command, asked_at, setting); }
};

// With what a process cannot change once it runs: a GPU's library reads its variable once, and the
// memory that a runner holds counts against its limit.
struct StartRunner {
    std::vector<std::string> gpus{};  // in place of the worker's own, unless it is empty
    std::uint64_t memory = 0;         // 0 is no limit

    bool operator==(const StartRunner&) const = default;
    void fields(auto& visit) { visit(gpus, memory); }
};

// The keeper runs it itself, beside its task if it has one: it has the same CPUs. The scores go to
// the control block.
struct RunProbe {
    Seconds length = 0;

    void fields(auto& visit) { visit(length); }
};

// The same in place of a task, so that what holds up a task holds it up too.
struct RunLongProbe {};

// TERM to every process of the task, then KILL.
struct Stop {};

using Request = std::variant<Configure, RunCommand, StartRunner, RunProbe, RunLongProbe, Stop>;

// Answers each RunCommand, StartRunner and RunLongProbe, once the last of its processes is gone.
struct Exit {
    int status = 0;
    std::string failure;  // that the status does not show
    Hindrance hindrance;  // none if it has no cause
    bool stopped = false;
    bool killed = false;  // TERM was not enough, or there was no time for it
    bool ended_leftovers = false;
    Seconds cpu_seconds = 0;
    std::uint64_t peak_bytes = 0;
    bool is_out_of_memory = false;  // by its own limit
    std::string backtrace;          // of a runner that has crashed

    void fields(auto& visit) {
        visit(status, failure, hindrance, stopped, killed, ended_leftovers, cpu_seconds, peak_bytes,
              is_out_of_memory, backtrace);
    }
};

}  // namespace keeper

struct KeeperLost : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The agent's end.
class Keeper {
public:
    Keeper(pid_t pid, Fd socket, std::unique_ptr<RunnerChannels> channels)
        : pid_(pid), socket_(std::move(socket)), channels_(std::move(channels)) {}

    RunnerChannels& channels() { return *channels_; }
    pid_t pid() const { return pid_; }
    int fd() const { return socket_.get(); }

    // Waits until the keeper runs. Throws if it never will.
    void await_start();

    void ask(const keeper::Request& request);
    // Its socket has become readable, so the next take_exit() will not block.
    void note_readable() { has_word_ = true; }
    // These two throw KeeperLost if it has died or hangs. Call keep_watch() often.
    std::optional<keeper::Exit> take_exit();
    void keep_watch();

    // It kills its task, and ends.
    void dismiss() { socket_ = {}; }
    // This leaves its task's processes to the agent.
    void kill();
    bool was_killed() const { return was_killed_; }
    // For after dismiss() or kill(). It reaps the keeper, or continues one that is stopped.
    bool has_ended();
    bool is_reaped() const { return status_.has_value(); }
    bool has_ended_well() const { return status_ == 0; }
    // A keeper that ends well does this itself.
    void remove_scratch();

private:
    pid_t pid_;
    Fd socket_;
    std::unique_ptr<RunnerChannels> channels_;
    std::string scratch_;
    bool has_word_ = false;
    bool was_killed_ = false;
    std::optional<int> status_;

    AwakeClock clock_;
    Seconds next_look_ = 0;
    Seconds seen_running_at_ = 0;
    Seconds stop_due_ = never;
    Seconds grace_ = 0;  // of its command
};

}  // namespace gruppetto
