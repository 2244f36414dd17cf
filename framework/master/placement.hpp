// Shares out a host's CPUs and GPUs among its workers. Doing it here, from what each rank reports,
// makes it the same under every launcher.
#pragma once

#include <gruppetto/options.hpp>
#include <map>

#include "wire/protocol.hpp"

namespace gruppetto {

class Placement {
public:
    // With `cpus_granted`, Slurm has vouched for the CPUs, however few the ranks see.
    Placement(const Options& options, bool cpus_granted)
        : cpus_per_task_(static_cast<std::size_t>(options.cpus_per_task)),
          gpus_per_task_(static_cast<std::size_t>(options.gpus_per_task)),
          cpus_granted_(cpus_granted) {}

    // The next share of what this rank may use. Throws UsageError if it cannot have one.
    Share take(int rank, const Hello& hello);
    // A host whose workers have to share CPUs, if there is one.
    const std::string& crowded_host() const { return crowded_host_; }

private:
    std::size_t cpus_per_task_;
    std::size_t gpus_per_task_;
    bool cpus_granted_;
    std::map<std::pair<std::string, std::vector<std::uint32_t>>, std::size_t> cpus_taken_;
    std::map<std::pair<std::string, std::vector<std::string>>, std::size_t> gpus_taken_;
    std::string crowded_host_;
};

}  // namespace gruppetto
