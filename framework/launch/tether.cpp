#include "launch/tether.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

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

// An abstract socket has no permissions of its own.
bool peer_is_this_user(const Fd& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

struct StreamsMessage {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Streams))> control{};
    msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

bool send_streams(const Fd& socket) {
    const Streams streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    StreamsMessage message;
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof streams);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), streams.data(), sizeof streams);
    return sendmsg(socket.get(), &message.header, MSG_NOSIGNAL) == 1;
}

bool adopt_streams(const Fd& socket) {
    StreamsMessage message;
    if (recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC) != 1) return false;
    const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    Streams streams{};
    if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof streams)) return false;
    std::memcpy(streams.data(), CMSG_DATA(rights), sizeof streams);
    int target = STDIN_FILENO;
    for (const int stream : streams) dup2(Fd(stream).get(), target++);
    return true;
}

}  // namespace

TetherListener::TetherListener() : socket_(make_socket()) {
    std::random_device random;
    address_ = fmt::format("gruppetto-{}-{:08x}{:08x}", getpid(), random(), random());
    const sockaddr_un address = socket_address(address_);
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(socket_.get(), 4) != 0) {
        throw_errno("cannot listen for the master");
    }
}

Fd TetherListener::accept_master(const Handover& handover) const {
    Fd master(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!master || !peer_is_this_user(master)) return {};
    // If the master has died already, the caller reads the end of the socket.
    if (send_streams(master)) send_message(master.get(), encode(handover));
    return master;
}

std::optional<Tether> Tether::connect(const std::string& name) {
    Tether tether;
    tether.socket_ = make_socket();
    const sockaddr_un address = socket_address(name);
    if (::connect(tether.socket_.get(), reinterpret_cast<const sockaddr*>(&address),
                  sizeof address) != 0 ||
        !peer_is_this_user(tether.socket_) || !adopt_streams(tether.socket_)) {
        return std::nullopt;
    }
    const auto handover = receive_message(tether.socket_.get());
    if (!handover) return std::nullopt;
    tether.handover_ = decode<Handover>(*handover);
    return tether;
}

int Tether::take_signal() {
    if (!readable(socket_.get())) return 0;
    const auto message = receive_message(socket_.get());
    return message ? decode<std::int32_t>(*message) : SIGTERM;
}

void Tether::send(const Will& will) const {
    send_message(socket_.get(), encode(will));
}

}  // namespace gruppetto
