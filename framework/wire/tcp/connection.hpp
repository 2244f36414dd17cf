// One TLS connection, as both ends use it. Nothing blocks, and handlers run only in poll().
#pragma once

// Boost 1.74's Asio uses std::exchange without including this.
#include <utility>
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
// clang-format on

#include <deque>
#include <memory>

#include "base/clock.hpp"
#include "wire/frame_stream.hpp"
#include "wire/link.hpp"

namespace gruppetto::tcp {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;
using Socket = asio::ip::tcp::socket;

constexpr std::size_t key_size = 32;
// For a new connection to prove itself.
constexpr Seconds patience_for_greeting = 5;

// The first thing that each end says. Its layout is the same in all builds.
struct Greeting {
    static constexpr std::size_t size = 3 * sizeof(std::uint64_t);

    std::uint64_t build = 0;
    std::uint64_t token = 0;  // names the agent's FrameStream; the master answers 0 if it has none
    std::uint64_t received = 0;

    void fields(auto& visit) { visit(build, token, received); }
};

// What the connections of one end share.
class Network {
public:
    enum class Side : std::uint8_t { master, agent };

    explicit Network(Side side);

    // Runs handlers that are ready, until a frame has arrived. Bounded, however busy the peers.
    void poll();
    std::optional<Frame> take_arrived();

    asio::io_context io{1};
    asio::ssl::context tls;
    Bytes key;  // for the handshakes that follow
    std::deque<Frame> arrived;
};

// A handler is not called once the connection has been closed.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    Connection(Network& network, Socket socket)
        : network_(network), stream_(std::move(socket), network.tls) {}

    void dial(const asio::ip::tcp::endpoint& master, std::function<void()> when_secure);
    void answer(std::function<void()> when_secure);
    void greet(const Greeting& greeting);
    void await_greeting(std::function<void(const Greeting&)> when_greeted);
    // Passes the frames of `stream`, which must outlive it or its close(), in both directions.
    void carry(int peer, FrameStream& stream);
    // Sends what has been added to that stream.
    void push();
    void close(std::string_view why = {});

    bool is_open() const { return is_open_; }
    // Why it was closed, unless that was only because it broke or was no longer needed.
    const std::string& complaint() const { return complaint_; }
    Seconds opened_at() const { return opened_at_; }
    Seconds last_heard() const { return last_heard_; }

private:
    void shake_hands(asio::ssl::stream_base::handshake_type role,
                     std::function<void()> when_secure);
    void write();
    void read();

    Network& network_;
    asio::ssl::stream<Socket> stream_;
    int peer_ = 0;
    FrameStream* frames_ = nullptr;
    Bytes input_;
    Bytes output_;  // that is being written
    bool is_open_ = true;
    std::string complaint_;
    Seconds opened_at_ = steady_now();
    Seconds last_heard_ = opened_at_;
};

// Asio leaves its sockets open across exec, and a user's program may start others.
void close_on_exec(int socket);
Bytes random_bytes(std::size_t count);

}  // namespace gruppetto::tcp
