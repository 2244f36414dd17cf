// The agent: the one process of a node that talks to the master. It runs no user code. Its workers
// are slots, each with a keeper that starts and ends its tasks.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "node/keepers.hpp"
#include "wire/link.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

struct AgentEnd {
    enum class How : std::uint8_t {
        finalize,   // all ranks are leaving together
        leave,      // it was dismissed, and some rank does not answer or MPI is not in use
        abandoned,  // the master is gone or out of reach
    };

    How how = How::abandoned;
    Dismiss dismissal{};         // its words may also say why it was abandoned
    bool made_progress = false;  // a task of its own has ended or saved its state
};

// For whoever starts a new agent if this one is killed.
struct AgentNote {
    NodePast past;
    std::vector<ProcessIdentity> keepers{};
    bool is_last = false;       // no new one is wanted
    std::string run_folder{};   // once it has been welcomed
    bool has_given_up = false;  // on the master, so its end is no task's doing

    void fields(auto& visit) { visit(past, keepers, is_last, run_folder, has_given_up); }
};

struct AgentSetup {
    std::unique_ptr<Link> link;
    NodeChannels& channels;
    std::unique_ptr<Keepers> keepers;  // one for each worker that the master will give it
    const std::atomic<bool>& drain;    // set by a signal, and passed on to the master
    NodeIdentity node{};
    NodePast past{};  // under an earlier agent
    bool talks_tcp = false;
    std::function<Plans()> plans{};  // of a guest
    std::function<void(const AgentNote&)> leave_note = [](const AgentNote&) {};
};

// Works for the master until it says otherwise. No task's process is left on return.
AgentEnd run_agent(AgentSetup setup);

}  // namespace gruppetto
