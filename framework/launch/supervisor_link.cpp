#include "launch/supervisor_link.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

#include "base/awake_clock.hpp"
#include "base/socket.hpp"

namespace gruppetto {
namespace {

using Streams = std::array<int, 3>;

// In the abstract namespace, so that no file is left behind.
sockaddr_un socket_address(const std::string& name) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    return address;
}

Fd make_socket() {
    return owned(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket");
}

std::optional<ucred> credentials_of_peer(const Fd& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
    return peer;
}

// Any user can connect to an abstract socket, as it has no permissions, so the peer must be
// checked.
bool peer_is_this_user(const Fd& socket) {
    const auto peer = credentials_of_peer(socket);
    return peer && peer->uid == geteuid();
}

bool adopt_streams(const Fd& socket) {
    const auto streams = receive_descriptors(socket.get(), std::tuple_size_v<Streams>);
    if (!streams || streams->size() != std::tuple_size_v<Streams>) return false;
    int target = STDIN_FILENO;
    for (const Fd& stream : *streams) dup2(stream.get(), target++);
    return true;
}

}  // namespace

SupervisorListener::SupervisorListener() : socket_(make_socket()) {
    std::random_device random;
    address_ = fmt::format("gruppetto-{}-{:08x}{:08x}", getpid(), random(), random());
    const sockaddr_un address = socket_address(address_);
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(socket_.get(), 4) != 0) {
        throw_errno("cannot listen for the master");
    }
}

Fd SupervisorListener::accept_master(const StartData& start_data, int errors) const {
    Fd master(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!master || !peer_is_this_user(master)) return {};
    // Limit the time of a send, so that a frozen master cannot block the supervisor.
    const timeval patience{.tv_sec = 10, .tv_usec = 0};
    setsockopt(master.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    // The input may be huge. In a message of its own, neither end has to copy it.
    const StartData without_input{start_data.environment, {}, start_data.session_folder};
    if (!send_descriptors(master.get(), Streams{STDIN_FILENO, STDOUT_FILENO, errors}) ||
        !send_message(master.get(), encode(without_input)) ||
        !send_message(master.get(), start_data.input)) {
        shutdown(master.get(), SHUT_RDWR);  // to the caller, the master then seems to have died
    }
    return master;
}

pid_t peer_of(const Fd& socket) {
    return credentials_of_peer(socket).value_or(ucred{}).pid;
}

std::optional<SupervisorLink> SupervisorLink::connect(const std::string& name) {
    SupervisorLink link;
    link.socket_ = make_socket();
    const sockaddr_un address = socket_address(name);
    if (::connect(link.socket_.get(), reinterpret_cast<const sockaddr*>(&address),
                  sizeof address) != 0 ||
        !peer_is_this_user(link.socket_)) {
        return std::nullopt;
    }
    for (AwakeClock clock; !readable(link.socket_.get(), AwakeClock::longest_step);) {
        if (clock.now() > 2) link.wake_supervisor();
    }
    if (!adopt_streams(link.socket_)) return std::nullopt;
    const auto start_data = receive_message(link.socket_.get());
    auto input = receive_message(link.socket_.get());
    if (!start_data || !input) return std::nullopt;
    link.start_data_ = decode<StartData>(*start_data);
    link.start_data_.input = std::move(*input);
    link.session_folder_ = link.start_data_.session_folder;
    return link;
}

int SupervisorLink::take_signal() {
    if (!readable(socket_.get())) return 0;
    const auto message = receive_message(socket_.get());
    if (message) {
        const auto signal = decode<std::int32_t>(*message);
        end_heard_ = end_heard_ || signal == end_is_heard;
        return signal;
    }
    std::error_code gone;
    if (!std::exchange(supervisor_died_, true) && !session_folder_.empty())
        std::filesystem::remove_all(session_folder_, gone);
    return SIGTERM;
}

void SupervisorLink::await_end_heard() {
    constexpr Seconds patience = 5;
    for (AwakeClock clock; !end_heard_ && !supervisor_died_ && clock.now() < patience;) {
        wake_supervisor();
        if (readable(socket_.get(), 0.1)) take_signal();
    }
}

void SupervisorLink::wake_supervisor() const {
    const pid_t supervisor = peer_of(socket_);
    if (!supervisor_died_ && supervisor > 0) kill(supervisor, SIGCONT);
}

void SupervisorLink::send(const ExitStatus& status) const {
    send_message(socket_.get(), encode(status));
}

}  // namespace gruppetto
