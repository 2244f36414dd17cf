// How a node finds the master of a live run, through the run's folder.
//
// The node leaves the file `knock`. The master then listens, and writes the file `access`, which
// only the run's owner can read. Neither end heeds such a file if it is another user's.
#pragma once

#include <optional>

#include "master/jobs/plan.hpp"
#include "record/run_folder.hpp"
#include "wire/tcp/tcp.hpp"

namespace gruppetto {

struct Access {
    tcp::Endpoint endpoint;
    std::string host;
    Invocation invocation{};
    std::int32_t cpus_per_task = 0;
    std::int32_t gpus_per_task = 0;

    void fields(auto& visit) { visit(endpoint, host, invocation, cpus_per_task, gpus_per_task); }
};

// The node's side. Both throw UsageError where trying again would not help.
void knock(const RunFolder& folder);
std::optional<Access> read_access(const RunFolder& folder);

// The master's side. It removes the knock, and returns the name of the host that left it.
std::optional<std::string> take_knock(const RunFolder& folder);
void write_access(const RunFolder& folder, const Access& access);

}  // namespace gruppetto
