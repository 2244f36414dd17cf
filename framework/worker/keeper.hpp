// The keeper: the process that starts, slows and ends a worker's tasks.
//
// It is forked before MPI starts, so its children know nothing of MPI and may use OpenMP or CUDA.
// It runs no user code and is a process apart from its rank, so it can end a task's whole tree when
// the rank dies or lets the lease run out.
#pragma once

#include <functional>
#include <memory>

#include "worker/runner_channels.hpp"

namespace gruppetto {

namespace keeper {

struct Configure {
    Welcome welcome;
    std::string scratch;  // a folder that the keeper removes at its end

    void fields(auto& visit) { visit(welcome, scratch); }
};

struct RunCommand {
    Assign assign;
    FolderOwner folder;
    std::string command;

    void fields(auto& visit) { visit(assign, folder, command); }
};

struct StartRunner {};

// In a process that is bound and slowed as tasks are. Its scores go to the control block.
struct RunProbe {};

// TERM to every process of the task, then KILL.
struct Stop {};

using Request = std::variant<Configure, RunCommand, StartRunner, RunProbe, Stop>;

// Answers each RunCommand, StartRunner and RunProbe, once the last of its processes is gone.
struct Exit {
    int status = 0;
    std::string failure_to_start;
    bool stopped = false;
    bool ended_leftovers = false;
    Seconds cpu_seconds = 0;

    void fields(auto& visit) {
        visit(status, failure_to_start, stopped, ended_leftovers, cpu_seconds);
    }
};

}  // namespace keeper

// The rank's end. Destroying it ends the keeper and whatever that runs.
class Keeper {
public:
    // Forks. The caller must have no other thread.
    explicit Keeper(const std::function<void()>& init);
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    ~Keeper();

    void ask(const keeper::Request& request) const;
    // Throws if the keeper has died.
    std::optional<keeper::Exit> take_exit() const;

    RunnerChannels& channels() { return channels_; }
    pid_t pid() const { return pid_; }
    int fd() const { return socket_.get(); }

private:
    RunnerChannels channels_;
    Fd socket_;
    pid_t pid_ = 0;
};

}  // namespace gruppetto
