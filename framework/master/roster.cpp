#include "master/roster.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/awake_clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/waiting.hpp"
#include "kernels/kernel_table.hpp"
#include "probes/host.hpp"

// RHEL 8's headers lack these. The numbers are the same on all architectures that run MPI.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

namespace gruppetto {
namespace {

constexpr Seconds patience_for_hello = 5;  // latecomers are enrolled when they come
constexpr Seconds patience_for_answer = 1.5;
constexpr std::size_t most_pidfds = 256;

}  // namespace

template <class Done>
void Roster::listen(Seconds patience, const Wire::Handler& handle, Done done) {
    for (AwakeClock clock;;) {
        wire_.exchange(handle);
        const Seconds waited = clock.now();
        if (done() || waited > patience) return;
        sleep_for(poll_pause(waited));
    }
}

Roster::Roster(std::unique_ptr<Link> link, const std::vector<unsigned>& workers)
    : wire_(std::move(link)), planned_(workers.size()) {
    for (const unsigned count : workers) {
        const int rank = wire_.first_link() != nullptr ? static_cast<int>(members_.size() + 1) : 0;
        if (rank != 0) by_peer_[rank] = members_.size();
        members_.push_back({rank, {WorkerId{planned_workers_ + 1}, count}});
        planned_workers_ += count;
    }
    wire_.tell_changes_to([this](const Frame& change) { changes_.push_back(change); });
}

void Roster::call_roll() {
    std::map<int, Hello> hellos;
    listen(
        patience_for_hello,
        [&](int peer, const Message& message) {
            hellos[peer] = std::get<Hello>(decode<AgentMessage>(message.view()));
        },
        [&] { return hellos.size() == members_.size(); });
    // All are noted first, so that all are dismissed if one is refused.
    for (const auto& [peer, hello] : hellos) seat(by_peer_.at(peer), peer, hello);
    for (const auto& [peer, hello] : hellos) check_build(peer);
}

Roster::Member& Roster::add_guest(int peer, const Hello& hello, WorkerRange workers) {
    Member& guest = members_.emplace_back(Member{0, workers});
    seat(members_.size() - 1, peer, hello);
    return guest;
}

void Roster::replace(const Member& member, int peer, const Hello& hello) {
    const int old_peer = member.peer;
    has_lost_a_rank_ = has_lost_a_rank_ || old_peer < first_tcp_peer;
    wire_.drop(old_peer);
    processes_.erase(old_peer);
    seat(by_peer_.extract(old_peer).mapped(), peer, hello);
}

void Roster::seat(std::size_t index, int peer, const Hello& hello) {
    Member& member = members_[index];
    if (!member.hello && index < planned_) ++came_;
    member.peer = peer;
    member.hello = hello;
    wire_.trust(peer);
    by_peer_[peer] = by_token_[hello.node.token] = index;
    const ProcessIdentity& process = hello.process;
    if (peer < first_tcp_peer && process.pid != getpid() && processes_.size() < most_pidfds &&
        process.pid_space == pid_space()) {
        processes_[peer] = Fd(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
    }
}

const Roster::Member* Roster::find(int peer) const {
    const auto found = by_peer_.find(peer);
    return found == by_peer_.end() ? nullptr : &members_[found->second];
}

const Roster::Member* Roster::with_token(std::uint64_t token) const {
    const auto found = by_token_.find(token);
    return found == by_token_.end() ? nullptr : &members_[found->second];
}

bool Roster::has_mpi_failed() const {
    return wire_.first_link() != nullptr && wire_.first_link()->has_failed();
}

void Roster::check_build(int peer) const {
    const Hello& hello = *of(peer).hello;
    if (hello.build == kernels_fingerprint()) return;
    throw UsageError(fmt::format("rank {} on {} runs a different build of the program than rank 0",
                                 peer, printable(hello.host)));
}

void Roster::note_node(int peer, NodeId node) {
    members_[by_peer_.at(peer)].node = node;
    by_node_.resize(std::max(by_node_.size(), index_of(node) + 1));
    by_node_[index_of(node)] = by_peer_.at(peer);
}

std::string Roster::name_of(int peer) const {
    const WorkerRange workers = of(peer).workers;
    if (workers.count == 0) return fmt::format("rank {}", peer);
    if (workers.count == 1) return fmt::format("worker {}", number_of(workers.first));
    return fmt::format("the agent of workers {} to {}", number_of(workers.first),
                       number_of(workers[workers.count - 1]));
}

void Roster::send_off(int peer, const Dismiss& dismissal) {
    if (const auto found = by_peer_.find(peer); found != by_peer_.end())
        members_[found->second].has_left = true;
    send(peer, dismissal, Lane::urgent);
}

void Roster::release(int peer) {
    send(peer, Release{}, Lane::urgent);
    wire_.drop(peer);
}

void Roster::hang_up() {
    for (Member& member : members_) {
        if (!std::exchange(member.has_left, true)) wire_.drop(member.peer);
    }
}

Roster::Missing Roster::dismiss(const std::set<int>& silent) {
    const bool is_fragile = wire_.first_link() != nullptr && wire_.first_link()->is_fragile();
    std::set<int> missing;
    std::set<int> awaited;
    for (const Member& agent : members_) {
        if (agent.peer == 0 || agent.has_left) continue;
        missing.insert(agent.peer);
        if (agent.hello && !silent.contains(agent.peer)) {
            awaited.insert(agent.peer);
        } else if (is_fragile && agent.peer < first_tcp_peer) {
            wire_.drop(agent.peer);
        }
    }
    wire_.hold(false);
    // On the urgent lane: the ordered one may be choked with inputs that no longer matter.
    for (const int peer : missing) send(peer, Dismiss{}, Lane::urgent);

    std::set<int> leaving;
    const Wire::Handler hear = [&](int peer, const Message& arrived) {
        const auto message = decode<AgentMessage>(arrived.view());
        if (std::holds_alternative<Leaving>(message)) {
            awaited.erase(peer);
            leaving.insert(peer);
        } else if (std::holds_alternative<Goodbye>(message)) {
            leaving.erase(peer);
            missing.erase(peer);
            if (peer >= first_tcp_peer) release(peer);
        }
    };
    listen(patience_for_answer, hear, [&] { return awaited.empty(); });
    listen(longest_keeper_exit + patience_for_answer, hear, [&] { return leaving.empty(); });
    return {missing, has_lost_a_rank_ || (!missing.empty() && *missing.begin() < first_tcp_peer)};
}

void Roster::release(const Missing& missing) {
    for (const Member& agent : members_) {
        if (agent.peer != 0) send(agent.peer, Release{!missing.any_rank}, Lane::urgent);
    }
    // MPI_Finalize would push these out; without it they need a moment of progress.
    listen(
        missing.any_rank ? 0.02 : 0, [](int, const Message&) {}, [] { return false; });
    if (wire_.first_link() != nullptr) wire_.first_link()->close();
}

void Roster::kill(const std::set<int>& peers) {
    for (const auto& [peer, process] : processes_) {
        if (peers.contains(peer))
            syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
    }
}

}  // namespace gruppetto
