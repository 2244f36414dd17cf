// The life of a process that a launcher started, from before MPI_Init to its exit.
#pragma once

#include <functional>

#include "base/bytes.hpp"
#include "node/fork_server.hpp"
#include "runtime/runtime.hpp"

namespace gruppetto {

// Called on the master alone, with the environment that the run was started in and whatever a
// supervisor has read, which it may keep. May throw UsageError or PrintAndExit.
using Prepare = std::function<Plan(const Environment& environment, Bytes* input)>;

// Returns on the master alone. The ranks part when its process exits.
std::shared_ptr<detail::Runtime> join_farm(const Prepare& prepare,
                                           const std::function<void()>& init,
                                           KeeperStart keeper_start);

// Returns unless an agent has started this process for one of its workers.
void become_keeper_if_asked(const std::function<void()>& init);

// Returns unless this process was started as a node that talks TCP.
void become_node_if_asked(const std::function<void()>& init, KeeperStart keeper_start);

// Whether join_farm() is due: a launcher has started this process, or a supervisor as its master.
bool is_started_for_farm();

// Prints what the exception in flight has to say, and returns the exit code for it.
int report_current_exception();

}  // namespace gruppetto
