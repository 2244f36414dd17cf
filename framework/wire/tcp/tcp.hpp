// Links over TCP, under TLS 1.3 with a key that both ends know. So each proves itself to the other,
// and what travels is encrypted. A connection that breaks is made again, and no frame is lost.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/seconds.hpp"
#include "wire/link.hpp"

namespace gruppetto::tcp {

struct Route {
    std::string interface;
    std::string address;
    std::uint16_t port = 0;
    bool is_loopback = false;

    void fields(auto& visit) { visit(interface, address, port, is_loopback); }
};

// All that it takes to reach one master.
struct Endpoint {
    Bytes key;
    std::vector<Route> routes;

    void fields(auto& visit) { visit(key, routes); }
};

// The addresses of this host's interfaces that are up, without ports.
std::vector<Route> own_routes();

// The master's end. Its peers have numbers from `first_tcp_peer`. A connection that it turns away
// before it has become a peer arrives as a Frame of the kind `refused`.
class Listener : public Link {
public:
    // Listens on these addresses and on no other, which leaves peers as they are. Throws
    // std::system_error if it can on none.
    virtual Endpoint listen_on(const std::vector<Route>& routes) = 0;
};

// With a new key. Only peers of the same `build` are let in.
std::unique_ptr<Listener> make_listener(std::uint64_t build);

// Says where the master is now; none if that is not known. It runs on a thread of its own, so it
// may wait for a file server. It throws to give up, which arrives as a Frame of the kind `left`.
using FindMaster = std::function<std::optional<Endpoint>(Seconds searching_for)>;

// An agent's end. It tries all routes at once, whenever the master is silent. Each master that it
// reaches arrives as a Frame of the kind `joined`, and is peer 0 from then on.
std::unique_ptr<Link> make_dialler(std::uint64_t build, FindMaster find);

}  // namespace gruppetto::tcp
