#include "node/fork_server.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/process.hpp"
#include "base/socket.hpp"
#include "node/fresh_start.hpp"
#include "node/keeper_process.hpp"
#include "node/program_streams.hpp"

namespace gruppetto {
namespace {

// A worker's own, and then its socket.
constexpr std::size_t keepers_descriptors = RunnerChannels::descriptors + 1;

// The first message on a keeper's socket is its process id, or a negative errno value.
void report_start(const Fd& socket, pid_t keeper) {
    send_message(socket.get(), encode(std::int32_t{keeper > 0 ? keeper : -errno}));
}

[[noreturn]] void start_child(KeeperStart how, NodeChannels& node, std::vector<Fd> descriptors,
                              const std::function<void()>& init) {
    if (how == KeeperStart::fork) {
        report_start(descriptors.back(), getpid());
        keep_tasks(node, std::move(descriptors), init);
    }
    for (const int descriptor : node.keepers_ends()) descriptors.emplace_back(descriptor);
    start_afresh(descriptors);
    report_start(descriptors[keepers_descriptors - 1], -1);
    _exit(exit_code::internal);
}

// Each request is a keeper's descriptors, and how to start it. The answer is the id of the process
// that was forked for it, or a negative errno value.
[[noreturn]] void serve_forks(NodeChannels& node, Fd socket, const std::function<void()>& init) {
    block_all_signals();
    node.arena.forbid_writing();
    while (auto descriptors = receive_descriptors(socket.get(), keepers_descriptors)) {
        const auto how = receive_message(socket.get());
        if (!how) break;
        const bool has_all = descriptors->size() == keepers_descriptors;
        const pid_t child = has_all ? fork() : -1;
        if (child == 0) {
            socket = {};
            start_child(decode<KeeperStart>(*how), node, std::move(*descriptors), init);
        }
        const std::int32_t answer = child > 0 ? child : -(has_all ? errno : EMFILE);
        descriptors.reset();
        send_message(socket.get(), encode(answer));
    }
    _exit(exit_code::success);
}

}  // namespace

// It forks once more, to be rid of any thread that the program has started.
void become_keeper(std::vector<Fd> descriptors, const std::function<void()>& init) {
    block_all_signals();
    flush_before_fork();
    NodeChannels node{std::span(descriptors).subspan(keepers_descriptors)};
    node.arena.forbid_writing();
    descriptors.resize(keepers_descriptors);
    const pid_t keeper = fork();
    if (keeper == 0) keep_tasks(node, std::move(descriptors), init);
    report_start(descriptors.back(), keeper);
    _exit(exit_code::success);
}

ForkServer::ForkServer(const std::function<void()>& init) {
    auto [ours, theirs] = make_socket_pair();
    flush_before_fork();
    pid_ = fork();
    if (pid_ < 0) throw_errno("cannot start the keeper of tasks");
    if (pid_ > 0) {
        socket_ = std::move(ours);
        return;
    }
    ours = {};
    serve_forks(channels_, std::move(theirs), init);
}

std::unique_ptr<Keeper> ForkServer::start_keeper(KeeperStart how) {
    become_subreaper();
    auto channels = std::make_unique<RunnerChannels>(channels_);
    auto [ours, theirs] = make_socket_pair();
    std::vector<int> descriptors = channels->keepers_ends();
    descriptors.push_back(theirs.get());
    const bool asked =
        send_descriptors(socket_.get(), descriptors) && send_message(socket_.get(), encode(how));
    while (asked && !readable(socket_.get(), 1)) kill(pid_, SIGCONT);
    const auto answer = receive_message(socket_.get());
    if (!answer) throw std::runtime_error("the process that starts its keepers was killed");
    const auto keeper = decode<std::int32_t>(*answer);
    if (keeper < 0)
        throw std::system_error(-keeper, std::generic_category(), "cannot start a keeper of tasks");
    channels->close_keepers_ends();
    return std::make_unique<Keeper>(keeper, std::move(ours), std::move(channels));
}

// Killed and not asked, as a signal may have stopped it.
void ForkServer::end() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
    pid_ = 0;
    socket_ = {};
}

}  // namespace gruppetto
