// The hosts to tell the administrators about. So a slow worker counts only on evidence that its
// tasks cannot have given by themselves.
#pragma once

#include "analysis/causes.hpp"

namespace gruppetto {

struct SuspectHost {
    std::string host;
    Seconds lost_seconds = 0;
    std::uint64_t stragglers = 0;
    std::set<WorkerId> slow{};
    std::set<WorkerId> lost{};
    std::set<WorkerId> benched{};
    double slowdown = 1;
    std::string evidence{};           // of the flag that says most, if there is one
    std::vector<Finding> findings{};  // what lay with the host, in the straggler that cost most
};

// The worst first.
std::vector<SuspectHost> rank_hosts(const RunView& run, const std::vector<Straggler>& stragglers);
// "worker 3 was slow, and 2 workers stopped answering"
std::string describe(const SuspectHost& suspect);

}  // namespace gruppetto
