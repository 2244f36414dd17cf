#include "base/socket.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace gruppetto {
namespace {

std::optional<Bytes> receive_exactly(int socket, std::size_t size) {
    Bytes bytes(size, '\0');
    for (std::size_t filled = 0; filled < size;) {
        const ssize_t got = read(socket, bytes.data() + filled, size - filled);
        if (got == 0 || (got < 0 && errno != EINTR)) return std::nullopt;
        if (got > 0) filled += static_cast<std::size_t>(got);
    }
    return bytes;
}

}  // namespace

std::pair<Fd, Fd> make_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_errno("cannot make a socket");
    }
    return {Fd(ends[0]), Fd(ends[1])};
}

bool send_message(int socket, std::string_view message) {
    const Bytes framed = encode(message);
    for (std::string_view rest = framed; !rest.empty();) {
        const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
    }
    return true;
}

std::optional<Bytes> receive_message(int socket) {
    const auto length = receive_exactly(socket, sizeof(std::uint32_t));
    if (!length) return std::nullopt;
    return receive_exactly(socket, decode<std::uint32_t>(*length));
}

}  // namespace gruppetto
