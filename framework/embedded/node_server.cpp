#include "embedded/node_server.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/awake_clock.hpp"
#include "base/errors.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"
#include "kernels/kernel_table.hpp"
#include "launch/master_search.hpp"
#include "launch/start_limits.hpp"
#include "node/agent.hpp"
#include "node/program_streams.hpp"
#include "probes/host.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {
namespace {

// For a forked process, which must never unwind into the program's code.
[[noreturn]] void live_as_child(const Fd& rank, const auto& life) {
    try {
        life();
    } catch (const std::exception& error) {
        send_message(rank.get(), encode(NodeReport{with_limit_named(error)}));
    }
    _exit(exit_code::success);
}

void be_phase_agent(const Fd& rank, const std::function<void()>& init) {
    const auto workers = decode<std::uint32_t>(receive_message(rank.get()).value());
    ForkServer fork_server(init);
    allow_descriptors(descriptors_for_workers(workers));
    auto keepers = std::make_unique<Keepers>();
    // Running the program again in mid-run would empty the files that it opens at its start.
    keepers->start(fork_server, workers, KeeperStart::fork);
    send_message(rank.get(), encode(NodeReport{.build = kernels_fingerprint()}));

    const auto invitation = decode<Invitation>(receive_message(rank.get()).value());
    const auto place = decode<std::uint32_t>(receive_message(rank.get()).value());
    const auto run = std::make_shared<Acquaintance>();
    const auto search =
        search_for_master({.run_folder = invitation.run_folder}, run, invitation.access);
    const std::atomic<bool> drain{false};  // signals are the program's
    std::string trouble;
    try {
        trouble = run_agent({.link = tcp::make_dialler(kernels_fingerprint(), search),
                             .channels = fork_server.channels(),
                             .keepers = std::move(keepers),
                             .drain = drain,
                             .node = {draw_token(), invitation.party, place},
                             .talks_tcp = true,
                             .leave_note = [&](const AgentNote& note) { run->learn(note.past); }})
                      .dismissal.words;
    } catch (const std::exception& error) {
        trouble = with_limit_named(error);
    }
    if (!trouble.empty())
        say(fmt::format("{} is out of the run: {}", host_name(), printable(trouble, 2000)));
}

// True once this process has no child.
bool reap_children() {
    pid_t ended = 0;
    while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) continue;
    return ended < 0;
}

// Starts the agent. When that ends, or the rank hangs up or dies, it ends all that is left.
void watch_node(const Fd& rank, const std::function<void()>& init) {
    std::signal(SIGCHLD, SIG_DFL);
    become_subreaper();
    const pid_t agent = fork_dependent(SIGKILL);
    if (agent == 0) live_as_child(rank, [&] { be_phase_agent(rank, init); });

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    const Fd children = owned(signalfd(-1, &signals, SFD_NONBLOCK), "cannot watch an agent");
    std::array<pollfd, 2> watched{{{rank.get(), POLLRDHUP, 0}, {children.get(), POLLIN, 0}}};
    while (waitpid(agent, nullptr, WNOHANG) == 0 && watched[0].revents == 0) {
        wait_for_any(watched, never);
        signalfd_siginfo signal{};
        while (read(children.get(), &signal, sizeof signal) > 0) continue;
    }
    for (AwakeClock clock; !reap_children() && clock.now() < time_for_task_to_die;) {
        ProcessTree(getpid()).signal(SIGKILL);
        sleep_for(0.001);
    }
}

// Each request is the node's end of a socket.
void serve_nodes(Fd& socket, const std::function<void()>& init) {
    block_all_signals();
    std::signal(SIGCHLD, SIG_IGN);  // so that its children need no reaping
    while (const auto request = receive_descriptors(socket.get(), 1)) {
        if (request->empty()) continue;
        const Fd& rank = request->front();
        const pid_t watcher = fork();
        if (watcher < 0) send_message(rank.get(), encode(NodeReport{errno_text(errno)}));
        if (watcher != 0) continue;
        socket = {};
        live_as_child(rank, [&] { watch_node(rank, init); });
    }
}

}  // namespace

NodeServer::NodeServer(const std::function<void()>& init) : owner_(getpid()) {
    Fd theirs;
    std::tie(socket_, theirs) = make_socket_pair();
    flush_before_fork();
    pid_ = fork();
    if (pid_ < 0) throw_errno("cannot start the process that starts runners");
    if (pid_ > 0) return;
    socket_ = {};
    live_as_child(theirs, [&] { serve_nodes(theirs, init); });
}

NodeServer::~NodeServer() {
    if (getpid() != owner_) return;  // a child that the program has forked
    shutdown(socket_.get(), SHUT_RDWR);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

Fd NodeServer::start_node() const {
    auto [ours, theirs] = make_socket_pair();
    if (!send_descriptors(socket_.get(), std::array{theirs.get()}))
        throw std::runtime_error("the process that starts runners was killed");
    return std::move(ours);
}

PhaseNode::PhaseNode(const NodeServer& server, std::uint32_t workers) {
    try {
        socket_ = server.start_node();
        send_message(socket_.get(), encode(workers));
        const auto report = receive_message(socket_.get());
        report_ = report ? decode<NodeReport>(*report) : NodeReport{"its agent was killed"};
    } catch (const std::exception& error) {
        report_.failure = with_limit_named(error);
    }
    report_.host = host_name();
}

// The node's processes all hold the other end.
PhaseNode::~PhaseNode() {
    if (!socket_) return;
    shutdown(socket_.get(), SHUT_WR);
    for (AwakeClock clock; clock.now() < longest_keeper_exit;) {
        if (readable(socket_.get(), AwakeClock::longest_step) && !receive_message(socket_.get()))
            return;
    }
}

void PhaseNode::invite(const Invitation& invitation, std::uint32_t place) const {
    send_message(socket_.get(), encode(invitation));
    send_message(socket_.get(), encode(place));
}

}  // namespace gruppetto
