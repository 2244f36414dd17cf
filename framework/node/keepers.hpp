// An agent's keepers as a whole. The agent is their parent and a subreaper, so the tasks of a
// keeper that dies become its own children, and it has to end them.
#pragma once

#include <vector>

#include "node/fork_server.hpp"

namespace gruppetto {

class Keepers {
public:
    Keepers() = default;
    Keepers(const Keepers&) = delete;
    Keepers& operator=(const Keepers&) = delete;
    // Ends every keeper, and whatever that runs.
    ~Keepers();

    // Ends the server, and returns once all run. The first is always forked.
    void start(ForkServer& server, std::size_t count, KeeperStart others);
    bool empty() const { return keepers_.empty(); }
    Keeper& operator[](std::size_t index) { return *keepers_.at(index); }

    std::vector<ProcessIdentity> identities() const;

    // For a child of the agent that is neither a keeper nor a task.
    void spare(pid_t child) { spared_ = child; }

    // For a keeper that has died or hangs.
    void give_up(Keeper& keeper);
    // Due from time to time: goes on ending the tasks of such keepers.
    void tidy_if_due(Seconds now);

private:
    void tidy();
    // False once there are none.
    bool kill_orphans();

    std::vector<std::unique_ptr<Keeper>> keepers_;
    pid_t spared_ = -1;
    bool has_orphans_ = false;
    Seconds last_given_up_at_ = 0;
    Seconds next_tidying_ = 0;
};

}  // namespace gruppetto
