// Shares out each host's CPUs and GPUs among its workers. The master does it, from what the agents
// report, so that it is the same under every launcher, and agents on one host do not collide.
#pragma once

#include <gruppetto/options.hpp>
#include <map>
#include <set>

#include "model/ids.hpp"
#include "model/topology.hpp"

namespace gruppetto {

// Adds so many CPUs to `taken` and returns them: whole cores in one NUMA domain where they fit,
// near `gpu` unless that is null.
CpuList take_cpus_near(const Topology::Gpu* gpu, const Topology& topology, std::size_t wanted,
                       std::set<std::uint32_t>& taken);

class Placement {
public:
    // With `cpus_granted`, Slurm has granted each task its CPUs, so it is no error if the host
    // turns out to have fewer.
    Placement(const Options& options, bool cpus_granted)
        : cpus_per_task_(static_cast<std::size_t>(options.cpus_per_task)),
          gpus_per_task_(static_cast<std::size_t>(options.gpus_per_task)),
          cpus_granted_(cpus_granted) {}

    // The share of one more worker, out of its agent's `topology`: whole cores in one NUMA domain
    // where they fit, near its GPUs. Throws UsageError, and takes nothing, if it cannot have one.
    Share take(WorkerId worker, const std::string& host, const Topology& topology);
    // For a worker that has left.
    void give_back(const std::string& host, const Topology& topology, const Share& share);
    // A host whose workers have to share CPUs, or empty.
    const std::string& crowded_host() const { return crowded_host_; }

private:
    std::size_t cpus_per_task_;
    std::size_t gpus_per_task_;
    bool cpus_granted_;
    std::map<std::string, std::set<std::uint32_t>> taken_cpus_;  // by host
    // By host and by the GPUs that an agent sees, as agents that see different GPUs may call
    // different ones by the same index. The values are positions in that list.
    std::map<std::pair<std::string, std::vector<std::string>>, std::set<std::size_t>> taken_gpus_;
    std::string crowded_host_;
};

}  // namespace gruppetto
