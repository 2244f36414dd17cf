#include "launch/warden.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/socket.hpp"
#include "base/text.hpp"
#include "launch/launcher.hpp"
#include "launch/master_search.hpp"
#include "launch/signals.hpp"
#include "launch/tcp_agent.hpp"
#include "node/fresh_start.hpp"
#include "node/program_streams.hpp"
#include "probes/host.hpp"
#include "probes/process_state.hpp"

namespace gruppetto {
namespace {

// A task may be what kills the agent, and fails the third time. But agents that die on and on
// would only hold up other tasks.
constexpr int most_short_lives = 12;
constexpr int most_failed_starts = 3;
constexpr Seconds short_life = 60;

bool have_ended(const std::vector<ProcessIdentity>& keepers) {
    return std::ranges::all_of(keepers, [](const ProcessIdentity& keeper) {
        return state_of(keeper) == ProcessState::ended;
    });
}

class Warden {
public:
    Warden(NodeOrders orders, const std::function<void()>& init, KeeperStart keeper_start)
        : orders_(std::move(orders)), init_(init), keeper_start_(keeper_start) {
        if (orders_.token == 0) orders_.token = draw_token();
    }

    int run() {
        for (int short_lives = 0, failed_starts = 0;;) {
            const Seconds start = steady_now();
            const int code = see_agent_through();
            const bool was_killed = code == node_exit::failed;
            if ((!was_killed && code != node_exit::start_over) || last_note_.is_last) return code;
            if (is_stopping_) return node_exit::left;
            failed_starts = was_welcomed_ ? 0 : failed_starts + 1;
            short_lives = steady_now() - start < short_life ? short_lives + 1 : 0;
            if (failed_starts >= most_failed_starts || short_lives >= most_short_lives) {
                say(fmt::format("the agent on {} keeps ending, and is not started again",
                                host_name()));
                return node_exit::failed;
            }
            orders_.past = last_note_.past;
            if (!may_have_master(orders_)) return node_exit::no_master;
            if (was_welcomed_) orders_.past.agent_was_killed = !last_note_.has_given_up;
        }
    }

private:
    // Returns once its keepers have ended too, and with them its tasks.
    int see_agent_through() {
        auto [ours, theirs] = make_socket_pair();
        NodeOrders orders = orders_;
        if (orders.walltime > 0)
            orders.walltime = std::max(orders.walltime - (steady_now() - started_at_), 1e-3);
        flush_before_fork();
        agent_ = fork_dependent(SIGTERM);
        if (agent_ == 0) {
            ours = {};
            signals_ = {};
            _exit(be_tcp_agent(orders, init_, keeper_start_, theirs));
        }
        theirs = {};
        if (orders_.near_link >= 0) close(std::exchange(orders_.near_link, -1));
        if (wants_drain_) kill(agent_, SIGUSR1);
        last_note_ = {orders_.past};
        was_welcomed_ = false;
        while (agent_ != 0 || (!is_stopping_ && (ours || !have_ended(last_note_.keepers)))) {
            std::array<pollfd, 2> watched{{{ours.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
            wait_for_any(watched, agent_ != 0 ? never : 0.02);
            if (watched[0].revents != 0) take_note(ours);
            if (watched[1].revents != 0) take_signals();
        }
        return WIFEXITED(status_) ? WEXITSTATUS(status_) : node_exit::failed;
    }

    void take_note(Fd& notes) {
        const auto message = receive_message(notes.get());
        if (!message) {
            notes = {};
            return;
        }
        last_note_ = decode<AgentNote>(*message);
        was_welcomed_ = !last_note_.run_folder.empty();
    }

    // A node that was started with its master leaves it to the master to act on a signal.
    void take_signals() {
        signalfd_siginfo received{};
        while (read(signals_.get(), &received, sizeof received) > 0) {
            const auto signal = static_cast<int>(received.ssi_signo);
            if (signal == SIGCHLD) continue;
            (signal == SIGUSR1 ? wants_drain_ : is_stopping_) =
                signal == SIGUSR1 || orders_.is_guest;
            if (agent_ != 0) kill(agent_, signal == SIGUSR1 ? SIGUSR1 : SIGTERM);
        }
        if (agent_ != 0 && waitpid(agent_, &status_, WNOHANG) == agent_) agent_ = 0;
    }

    NodeOrders orders_;
    const std::function<void()>& init_;
    KeeperStart keeper_start_;
    Fd signals_ = watch_signals(false);
    Seconds started_at_ = steady_now();
    pid_t agent_ = 0;
    int status_ = 0;
    AgentNote last_note_;
    bool was_welcomed_ = false;
    bool wants_drain_ = false;
    bool is_stopping_ = false;
};

// The launcher takes a rank for alive while its pipes and sockets are open.
void close_all_but(int kept) {
    std::vector<int> open_ones;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
        open_ones.push_back(std::stoi(entry.path().filename()));
    for (const int fd : open_ones) {
        if (fd != kept) close(fd);
    }
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) open("/dev/null", O_RDWR);
}

void stand_by(const Fd& notes, NodeOrders orders) {
    setpgid(0, 0);
    block_all_signals();
    prctl(PR_SET_NAME, "understudy");
    close_all_but(notes.get());
    AgentNote note;
    while (const auto message = receive_message(notes.get())) {
        note = decode<AgentNote>(*message);
        if (note.is_last) return;
    }
    if (note.run_folder.empty()) return;
    while (!have_ended(note.keepers)) sleep_for(0.02);
    orders.run_folder = note.run_folder;
    orders.past = note.past;
    orders.past.agent_was_killed = !note.has_given_up;
    if (!may_have_master(orders)) return;
    Environment environment = without_rank_identity(beginning().environment);
    give_orders(environment, orders);
    run_again(environment);
}

}  // namespace

int be_warden(NodeOrders orders, const std::function<void()>& init, KeeperStart keeper_start) {
    prctl(PR_SET_NAME, program_invocation_short_name);  // or `top` may show "exe"
    const bool by_srun = orders.by_srun;
    const int code = Warden(std::move(orders), init, keeper_start).run();
    return by_srun ? 0 : code;
}

Understudy::Understudy(unsigned workers) {
    auto [ours, theirs] = make_socket_pair();
    flush_before_fork();
    pid_ = fork();
    if (pid_ == 0) {
        try {
            stand_by(theirs, {.run_folder = {}, .workers = {workers}, .token = token_});
        } catch (const std::exception&) {
            _exit(node_exit::failed);  // the node then stays lost
        }
        _exit(0);
    }
    notes_ = std::move(ours);
}

void Understudy::tell(const AgentNote& note) const {
    send_message(notes_.get(), encode(note));
}

}  // namespace gruppetto
