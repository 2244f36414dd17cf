#include "party_leader.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/awake_clock.hpp"
#include "base/socket.hpp"
#include "launch/party.hpp"
#include "launch/rank.hpp"
#include "launch/signals.hpp"
#include "launch/warden.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto::python {
namespace {

constexpr Seconds between_looks_at_parent = 0.1;
constexpr Seconds time_for_nodes_to_leave = 1;
constexpr Seconds time_for_keepers = 0.5;  // to end their tasks and tidy up
constexpr Seconds time_to_die = 5;

class PartyLeader {
public:
    explicit PartyLeader(LeaderOrders orders)
        : party_({.command = {},
                  .environment = std::move(orders.environment_of_srun),
                  .workers = orders.node.workers,
                  .ranks = {},
                  .warnings = {}},
                 std::move(orders.program), std::move(orders.environment), orders.node),
          is_on_one_host_(orders.node.workers.size() == 1 && !orders.node.first_is_by_srun) {
        become_subreaper();
        party_.start(orders.node.run_folder, STDERR_FILENO);
    }

    // A child that the user's process has forked may keep the pipe open after that has died.
    void run(pid_t parent) {
        while (!party_.has_ended() && getppid() == parent && !readable(STDIN_FILENO)) {
            step(between_looks_at_parent, STDIN_FILENO);
            if (is_on_one_host_) pause_while_stopped(parent);
        }
        char dismissal = 0;
        const bool is_dismissed = readable(STDIN_FILENO) && read(STDIN_FILENO, &dismissal, 1) == 1;
        for (AwakeClock clock;
             is_dismissed && !party_.has_ended() && clock.now() < time_for_nodes_to_leave;)
            step(0.01);
        party_.cancel();
        party_.kill_first();
        for (AwakeClock clock; step(0) && clock.now() < time_to_die; step(0.01)) {
            if (clock.now() > time_for_keepers) ProcessTree(getpid()).signal(SIGKILL);
        }
    }

private:
    // Ctrl-Z reaches only the user's process, and nodes would give up on its silent master.
    static void pause_while_stopped(pid_t parent) {
        const auto is_stopped = [&] {
            return read_process(parent).value_or(ProcessInfo{}).state == 'T';
        };
        if (!is_stopped()) return;
        pause_descendants_during(getpid(), [&] {
            while (is_stopped()) sleep_for(between_looks_at_parent);
        });
    }

    // Returns whether any child is left. Signals are the master's to act on.
    bool step(Seconds timeout, int also_watched = -1) {
        std::array<pollfd, 2> watched{{{signals_.get(), POLLIN, 0}, {also_watched, POLLIN, 0}}};
        wait_for_any(watched, timeout);
        for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) continue;
        int status = 0;
        pid_t ended = 0;
        while ((ended = waitpid(-1, &status, WNOHANG)) > 0) party_.note_end(ended, status);
        return ended == 0;
    }

    Fd signals_ = watch_signals(false);
    Party party_;
    bool is_on_one_host_;
};

}  // namespace

int serve_as_node_or_leader() try {
    if (auto orders = own_orders()) return be_warden(std::move(*orders), {}, KeeperStart::fork);
    const pid_t parent = getppid();
    const auto message = receive_message(STDIN_FILENO);
    const auto near_memory = receive_descriptors(STDIN_FILENO, 1);
    if (!message || !near_memory) return exit_code::success;
    auto orders = decode<LeaderOrders>(*message);
    // A copy is not closed when the node's program starts.
    if (!orders.node.first_is_by_srun) orders.node.near_link = dup(near_memory->at(0).get());
    PartyLeader(std::move(orders)).run(parent);
    return exit_code::success;
} catch (...) {
    return report_current_exception();
}

}  // namespace gruppetto::python
