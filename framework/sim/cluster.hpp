// A cluster as a user describes it, and the workers that a seed makes of that.
#pragma once

#include <string_view>

#include "model/fault_spec.hpp"
#include "sim/scenario.hpp"

namespace gruppetto::sim {

constexpr std::uint32_t most_workers = 1'000'000;

// Workers of one kind of hardware, on hosts of their own.
struct WorkerClass {
    std::uint32_t count = 0;
    std::uint32_t per_host = 0;  // 0 leaves it to the job
    double speed = 1;
    double spread = 0;  // the standard deviation of the logarithm of a worker's speed
    double load = 0;    // the mean share of a host that other work takes
    double idle_watts = 100;
    double peak_watts = 300;
    std::vector<std::vector<Seconds>>
        replayed_durations{};  // the task durations of each recorded host
    // Of each host, for tasks with shapes.
    std::optional<std::uint32_t> gpus{};
    std::uint64_t memory = unknown_memory;
};

// These read a value of `--workers` and of `--inject`. They throw UsageError.
WorkerClass parse_worker_class(std::string_view text, const std::string& comment = {});
FaultSpec parse_fault(std::string_view text);

// Hosts are numbered from 1, in the order of their classes.
std::string host_name_of(std::uint32_t host);

struct Cluster {
    std::vector<WorkerModel> workers;
    double idle_watts = 0;             // of all hosts together
    std::vector<double> active_watts;  // what each worker adds while it computes
};

// The workers at their own speeds, before any load or fault.
Cluster build_cluster(const std::vector<WorkerClass>& classes, std::uint64_t seed);
// `ideal_length` is how long the job would take on the undisturbed cluster.
void add_loads(Cluster& cluster, const std::vector<WorkerClass>& classes, Seconds ideal_length,
               std::uint64_t seed);
// Throws UsageError for a worker that is not there.
void add_faults(Cluster& cluster, const std::vector<FaultSpec>& faults, Seconds ideal_length,
                std::uint64_t seed);

}  // namespace gruppetto::sim
