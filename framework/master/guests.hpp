// When the nodes that have joined a run leave it: at their deadlines, at their own wish, or for
// lack of work. The nodes of one allocation are a party, which is paid for and leaves as a whole.
#pragma once

#include <map>

#include "master/roster.hpp"
#include "master/run.hpp"

namespace gruppetto {

class Guests {
public:
    Guests(const Plan& plan, Roster& roster, Run& run);

    // For a guest's Hello, and for each change of its plans. Throws DecodeError for nonsense.
    void hear(const Roster::Member& guest, const Plans& plans);
    // Due at each tick.
    void let_idle_parties_leave();
    // For a node that the core has no more use for.
    void send_off(NodeId node);
    // At the run's end. The program may go on for long, which other allocations need not wait for.
    void send_off_other_parties();

    // In a campaign, the nodes of the master's own job are guests too.
    void let_own_party_leave(Plans::Wish wish);
    bool has_own_party_left() const;
    bool has_other_parties() const;

private:
    struct Party {
        std::vector<NodeId> nodes;
        Seconds deadline = never;
        Plans::Wish wish = Plans::Wish::stay;
        bool was_idle = false;
    };

    void apply(NodeId node, Seconds deadline, Plans::Wish wish);
    bool is_present(NodeId node) const;
    Seconds idle_since(const Party& party) const;

    Roster& roster_;
    Run& run_;
    std::uint64_t own_party_;
    Seconds longest_idleness_;
    std::map<std::uint64_t, Party> parties_;
    Seconds next_look_ = 0;
};

}  // namespace gruppetto
