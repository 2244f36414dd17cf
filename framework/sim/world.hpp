// What the master and the nodes of a simulated run share, for as long as those nodes live.
#pragma once

#include <map>
#include <variant>

#include "sim/agenda.hpp"
#include "sim/observer.hpp"

namespace gruppetto::sim {

constexpr double slowest_clock = 0.98;

// As their namesakes on the wire.
struct Confirmed {
    std::uint64_t answers = 0;
};
struct GoOn {};
struct Dismiss {};

struct Letter {
    NodeId node{};      // the agent's place in its Fleet, and not the id that a master has given it
    WorkerId worker{};  // none if it is for or from the node as a whole
    std::variant<ToWorker, Leases, ToMaster, Heartbeat, HostLoad, Confirmed, GoOn, Dismiss> message;
    std::uint32_t session = 0;  // of the master that it is for or from
};

struct KeptState {
    Saved saved;
    FolderOwner folder;
};

struct World {
    const Scenario& scenario;
    Observer& observer;
    Seconds now = 0;
    std::uint32_t session = 1;
    Seconds paused_for = 0;       // by this much, pauses have put all clocks ahead
    Seconds leases_end = -never;  // of the nodes before these, on the master's clock
    Agenda<Letter> agenda{};
    std::map<AttemptId, KeptState> starting_states{};  // of attempts that go on from a checkpoint

    FolderOwner folder_of(AttemptId attempt) const {
        const auto found = starting_states.find(attempt);
        return found != starting_states.end() && found->second.saved.has_folder
                   ? found->second.folder
                   : own_folder_of(attempt, session);
    }
};

}  // namespace gruppetto::sim
