// The hosts to tell the administrators about.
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
    const Straggler* worst = nullptr;
    std::vector<Finding> findings{};  // those of `worst` that lay with the host
};

// The worst first. They point into `stragglers`.
std::vector<SuspectHost> rank_hosts(const RunView& run, const std::vector<Straggler>& stragglers);
// "worker 3 was slow, and 2 workers stopped answering"
std::string describe(const SuspectHost& suspect);

}  // namespace gruppetto
