#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/resource.h>

#include <list>
#include <map>

#include "base/file.hpp"
#include "wire/tcp/connection.hpp"
#include "wire/tcp/tcp.hpp"
#include "wire/wire.hpp"

namespace gruppetto::tcp {
namespace {

constexpr Seconds between_sweeps = 0.1;

// Whoever connects may be a stranger, who must not use up the descriptors that the run needs.
std::size_t most_unproven() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return std::clamp<std::size_t>(limit.rlim_cur / 8, 8, 512);
}

class TcpListener : public Listener {
public:
    explicit TcpListener(std::uint64_t build) : build_(build) {
        network_.key = random_bytes(key_size);
    }

    Endpoint listen_on(const std::vector<Route>& routes) override {
        std::erase_if(ports_, [&](const auto& port) {
            if (std::ranges::count(routes, port.first, &Route::address) > 0) return false;
            ErrorCode ignored;
            port.second->acceptor.close(ignored);
            return true;
        });
        Endpoint endpoint{network_.key, {}};
        ErrorCode error;
        for (Route route : routes) {
            if (!ports_.contains(route.address) && !open(route.address, error)) continue;
            route.port = ports_.at(route.address)->acceptor.local_endpoint().port();
            endpoint.routes.push_back(route);
        }
        if (endpoint.routes.empty() && error)
            throw std::system_error(error, "cannot listen for nodes");
        return endpoint;
    }

    void send(Frame frame) override {
        const auto found = peers_.find(frame.peer);
        if (found == peers_.end()) return;
        found->second.stream.send(std::move(frame.bytes));
        std::shared_ptr(found->second.connection)->push();
    }

    std::optional<Frame> receive() override {
        network_.poll();
        if (const Seconds now = steady_now(); now >= next_sweep_) sweep(now);
        return network_.take_arrived();
    }

    bool keeps_peers_apart() const override { return true; }

    void drop(int peer) override {
        const auto dropped = peers_.extract(peer);
        if (!dropped.empty()) dropped.mapped().connection->close();
    }

private:
    struct Port {
        asio::ip::tcp::acceptor acceptor;
        bool is_accepting = false;
    };

    // A connection that has not yet brought a frame.
    struct Caller {
        std::shared_ptr<Connection> connection;
        std::string address;
        int peer = 0;  // if it is that peer's first
        bool is_proven = false;
    };

    struct Peer {
        FrameStream stream;
        std::shared_ptr<Connection> connection;
    };

    bool open(const std::string& address, ErrorCode& error) {
        const asio::ip::tcp::endpoint any_port(asio::ip::make_address(address), 0);
        const auto port = std::make_shared<Port>(Port{asio::ip::tcp::acceptor(network_.io)});
        if (port->acceptor.open(any_port.protocol(), error) ||
            port->acceptor.bind(any_port, error) ||
            port->acceptor.listen(asio::socket_base::max_listen_connections, error))
            return false;
        close_on_exec(port->acceptor.native_handle());
        accept(ports_[address] = port);
        return true;
    }

    // After an error, such as a lack of descriptors, the next sweep tries again.
    void accept(const std::shared_ptr<Port>& port) {
        port->is_accepting = true;
        port->acceptor.async_accept([this, port](const ErrorCode& error, Socket socket) {
            port->is_accepting = false;
            if (error) return;
            take_call(std::move(socket));
            accept(port);
        });
    }

    void take_call(Socket socket) {
        ErrorCode gone;
        const std::string address = socket.remote_endpoint(gone).address().to_string();
        if (callers_.size() >= most_callers_) {
            Caller& oldest = callers_.front();
            if (!oldest.is_proven && !has_spoken(oldest.peer))
                oldest.connection->close("too many connections wait to prove themselves");
            settle(oldest);
            callers_.pop_front();
        }
        Caller& caller = callers_.emplace_back(
            Caller{std::make_shared<Connection>(network_, std::move(socket)), address});
        caller.connection->answer([this, &caller] {
            caller.connection->await_greeting(
                [this, &caller](const Greeting& greeting) { greeted(caller, greeting); });
        });
    }

    void greeted(Caller& caller, const Greeting& greeting) {
        if (greeting.build != build_)
            return turn_away(caller, "it runs another build of the program");
        const auto [known, is_new] = peers_by_token_.try_emplace(greeting.token, next_peer_);
        if (is_new) {
            caller.peer = next_peer_++;
            peers_[caller.peer] = {{}, caller.connection};
        }
        const auto found = peers_.find(known->second);
        if (found == peers_.end()) return turn_away(caller, "");
        Peer& peer = found->second;
        try {
            peer.stream.resume(greeting.received);
        } catch (const DecodeError& fault) {
            return turn_away(caller, fault.what());
        }
        if (!is_new) std::exchange(peer.connection, caller.connection)->close();
        caller.is_proven = !is_new;
        peer.connection->greet({build_, greeting.token, peer.stream.received()});
        peer.connection->carry(found->first, peer.stream);
    }

    // It has the key, so it is told. The greeting is written at once, as the socket is new.
    void turn_away(Caller& caller, std::string_view why) const {
        caller.connection->greet({build_, 0, 0});
        caller.connection->close(why);
    }

    void sweep(Seconds now) {
        next_sweep_ = now + between_sweeps;
        for (const auto& [address, port] : ports_) {
            if (!port->is_accepting) accept(port);
        }
        callers_.remove_if([&](Caller& caller) {
            if (caller.is_proven || has_spoken(caller.peer)) return true;
            if (now > caller.connection->opened_at() + patience_for_greeting)
                caller.connection->close("it says nothing");
            if (caller.connection->is_open()) return false;
            settle(caller);
            return true;
        });
    }

    bool has_spoken(int peer) const {
        const auto found = peers_.find(peer);
        return found != peers_.end() && found->second.stream.received() > 0;
    }

    // For a caller whose connection is closed. A peer that has said nothing may begin again.
    void settle(const Caller& caller) {
        const auto peer = peers_.find(caller.peer);
        if (peer != peers_.end() && peer->second.connection == caller.connection &&
            !has_spoken(caller.peer)) {
            peers_.erase(peer);
            std::erase_if(peers_by_token_,
                          [&](const auto& each) { return each.second == caller.peer; });
        }
        const std::string& why = caller.connection->complaint();
        if (!why.empty())
            network_.arrived.push_back(
                {-1, fmt::format("a connection from {} is dropped: {}", caller.address, why),
                 Frame::Kind::refused});
    }

    Network network_{Network::Side::master};
    std::uint64_t build_;
    std::map<std::string, std::shared_ptr<Port>> ports_;  // by address
    std::list<Caller> callers_;                           // oldest first
    std::size_t most_callers_ = most_unproven();
    std::map<int, Peer> peers_;
    std::map<std::uint64_t, int> peers_by_token_;  // dropped ones too, which may not come back
    int next_peer_ = first_tcp_peer;
    Seconds next_sweep_ = 0;
};

}  // namespace

std::vector<Route> own_routes() {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) throw_errno("cannot list this host's interfaces");
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
    std::vector<Route> routes;
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        if (each->ifa_addr == nullptr || (each->ifa_flags & IFF_UP) == 0) continue;
        std::array<char, NI_MAXHOST> text{};
        const socklen_t size =
            each->ifa_addr->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
        // A link-local address has a scope, which means nothing on another host.
        if (getnameinfo(each->ifa_addr, size, text.data(), text.size(), nullptr, 0,
                        NI_NUMERICHOST) != 0 ||
            std::ranges::count(text, '%') > 0)
            continue;
        routes.push_back({each->ifa_name, text.data(), 0, (each->ifa_flags & IFF_LOOPBACK) != 0});
    }
    return routes;
}

std::unique_ptr<Listener> make_listener(std::uint64_t build) {
    return std::make_unique<TcpListener>(build);
}

}  // namespace gruppetto::tcp
