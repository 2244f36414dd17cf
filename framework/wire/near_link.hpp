// A link between a master and the node on its own host, through shared memory. It takes the place
// of that node's TCP connection, whose system calls and encryption would cost more than the rest of
// a short task.
#pragma once

#include "base/file.hpp"
#include "wire/link.hpp"

namespace gruppetto {

// For one link. It has no name, so only those who are given the descriptor can reach it.
Fd make_near_link_memory();
// The agent is `near_peer`.
std::unique_ptr<Link> make_masters_near_link(const Fd& memory);
// As a dialler's, its first frame is of the kind `joined`.
std::unique_ptr<Link> make_agents_near_link(const Fd& memory);

}  // namespace gruppetto
