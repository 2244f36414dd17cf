// What a process is told that is started as a node which talks TCP. The orders travel in a
// variable, and hold no secret: the node finds the key in the run's folder.
#pragma once

#include <optional>

#include "base/process.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {

// Set for a master whose nodes talk TCP, to the number of their party.
constexpr const char* party_variable = "GRUPPETTO_PARTY";

struct NodeOrders {
    std::string run_folder;
    std::uint64_t party = 0;
    std::vector<std::uint32_t> workers{};  // of each node of the party
    bool by_srun = false;
    bool first_is_by_srun = false;  // too, as the party's starter is on no node of the job
    std::int32_t near_link = -1;  // the descriptor of its memory, for the first node's first agent
    bool is_guest = false;
    bool in_campaign = false;
    Seconds walltime = 0;  // 0 is none
    std::string interface {};
    // For a node whose last agent was a rank.
    std::uint64_t token = 0;
    NodePast past{};

    void fields(auto& visit) {
        visit(run_folder, party, workers, by_srun, first_is_by_srun, near_link, is_guest,
              in_campaign, walltime, interface, token, past);
    }
};

void give_orders(Environment& environment, const NodeOrders& orders);
// None unless this process was started as such a node.
std::optional<NodeOrders> own_orders();

// For a node or a party; never 0.
std::uint64_t draw_token();

// The exit codes of a party's first node. The others say nothing, as srun would complain.
namespace node_exit {
constexpr int run_has_ended = 0;
constexpr int refused = 2;
constexpr int failed = 70;
constexpr int no_master = 75;
constexpr int idle = 80;
constexpr int left = 81;  // at its deadline or on a signal
constexpr int left_without_progress = 82;
constexpr int start_over = 83;  // only from an agent to its warden
}  // namespace node_exit

}  // namespace gruppetto
