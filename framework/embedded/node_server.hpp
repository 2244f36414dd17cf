// Starts a rank's node for each phase. The server is forked before MPI starts, and nodes descend
// from it. So the rank is no task's parent, and a fault that ends an agent leaves the rank alive.
#pragma once

#include <functional>

#include "base/file.hpp"
#include "master/access.hpp"

namespace gruppetto {

// What a node says once its keepers run.
struct NodeReport {
    std::string failure{};  // empty if it is ready
    std::string host{};
    std::uint64_t build = 0;

    void fields(auto& visit) { visit(failure, host, build); }
};

// What it is told once the run is open.
struct Invitation {
    Access access;
    std::string run_folder;
    std::uint64_t party = 0;

    void fields(auto& visit) { visit(access, run_folder, party); }
};

class NodeServer {
public:
    // Forks. The caller must have no other thread. Each runner calls `init` first.
    explicit NodeServer(const std::function<void()>& init);
    NodeServer(const NodeServer&) = delete;
    NodeServer& operator=(const NodeServer&) = delete;
    ~NodeServer();

    // Returns a socket to a new node. Any thread may call it.
    Fd start_node() const;

private:
    Fd socket_;
    pid_t owner_;
    pid_t pid_ = 0;
};

// The rank's end of a node.
class PhaseNode {
public:
    // Waits for the node's report, which also has any failure to start it.
    PhaseNode(const NodeServer& server, std::uint32_t workers);
    PhaseNode(const PhaseNode&) = delete;
    PhaseNode& operator=(const PhaseNode&) = delete;
    // Ends whatever is left of its processes.
    ~PhaseNode();

    const NodeReport& report() const { return report_; }
    // `place` counts the party's nodes from 1.
    void invite(const Invitation& invitation, std::uint32_t place) const;

private:
    Fd socket_;
    NodeReport report_;
};

}  // namespace gruppetto
