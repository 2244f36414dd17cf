#include "node/keepers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <unordered_set>

#include "base/waiting.hpp"
#include "probes/host.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {

void Keepers::start(ForkServer& server, std::size_t count, KeeperStart others) {
    try {
        while (keepers_.size() < count)
            keepers_.push_back(server.start_keeper(empty() ? KeeperStart::fork : others));
    } catch (...) {
        server.end();
        throw;
    }
    server.end();
    for (const auto& keeper : keepers_) keeper->await_start();
}

Keepers::~Keepers() {
    for (const auto& keeper : keepers_) keeper->dismiss();
    AwakeClock clock;
    for (const auto& keeper : keepers_) {
        while (!keeper->has_ended() && clock.now() < longest_keeper_exit)
            sleep_for(poll_pause(clock.now()));
        if (keeper->has_ended_well()) continue;
        keeper->kill();
        has_orphans_ = true;
    }
    const Seconds give_up_at = clock.now() + time_for_task_to_die;
    for (tidy(); has_orphans_ && clock.now() < give_up_at; tidy()) sleep_for(0.005);
}

std::vector<ProcessIdentity> Keepers::identities() const {
    const std::string space = pid_space();
    std::vector<ProcessIdentity> all;
    all.reserve(keepers_.size());
    for (const auto& keeper : keepers_)
        all.push_back(
            {space, keeper->pid(), read_process(keeper->pid()).value_or(ProcessInfo{}).birth});
    return all;
}

void Keepers::give_up(Keeper& keeper) {
    keeper.kill();
    has_orphans_ = true;
    next_tidying_ = last_given_up_at_ = steady_now();
    tidy();
}

// Ever more rarely: a process that waits for a dead disk cannot be killed, and each look reads
// /proc.
void Keepers::tidy_if_due(Seconds now) {
    if (!has_orphans_ || now < next_tidying_) return;
    next_tidying_ = now + (now - last_given_up_at_) / 4;
    tidy();
}

void Keepers::tidy() {
    if (!has_orphans_ || kill_orphans()) return;
    has_orphans_ = false;
    for (const auto& keeper : keepers_) {
        if (keeper->was_killed()) keeper->remove_scratch();
    }
}

bool Keepers::kill_orphans() {
    bool any = false;
    std::unordered_set<pid_t> spared{spared_};
    std::unordered_set<pid_t> dying;
    for (const auto& keeper : keepers_) {
        if (keeper->is_reaped() || (keeper->was_killed() && keeper->has_ended())) continue;
        (keeper->was_killed() ? dying : spared).insert(keeper->pid());
    }
    // Parents come before their children.
    for (const ProcessInfo& process : ProcessTree(getpid()).scan()) {
        if (spared.contains(process.parent)) spared.insert(process.pid);
        if (spared.contains(process.pid)) continue;
        any = true;
        kill(process.pid, SIGKILL);
        if (process.parent == getpid() && !dying.contains(process.pid))
            waitpid(process.pid, nullptr, WNOHANG);
    }
    return any;
}

}  // namespace gruppetto
