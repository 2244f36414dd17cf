// A cluster as a user describes it, and the workers that a seed makes of that.
#pragma once

#include <string_view>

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
    std::vector<std::vector<Seconds>> replayed_steps{};  // for each recorded host
};

// In seconds, or as a share of the job's ideal length, so that one fault suits any job.
struct FaultTime {
    double value = 0;
    bool is_share = false;

    Seconds in(Seconds ideal_length) const { return is_share ? value * ideal_length : value; }
};

struct Fault {
    enum class Kind : std::uint8_t { slow, bursts, freeze, kill };
    Kind kind{};
    std::uint32_t rank = 0;  // or 0, and then:
    double share = 0;        // of the workers
    double factor = 1;
    FaultTime from{};
    FaultTime until{never};
    FaultTime mean_burst{};
    FaultTime mean_calm{};
};

// Of `--workers` and `--inject`. They throw UsageError.
WorkerClass parse_worker_class(std::string_view text, const std::string& comment = {});
Fault parse_fault(std::string_view text);

struct Cluster {
    std::vector<WorkerModel> workers;
    double idle_watts = 0;             // of all hosts together
    std::vector<double> active_watts;  // what each worker adds while it computes
};

// The workers at their own speeds, before any load or fault.
Cluster build_cluster(const std::vector<WorkerClass>& classes, std::uint64_t seed);
// `ideal_length` is the job's on the undisturbed cluster.
void add_loads(Cluster& cluster, const std::vector<WorkerClass>& classes, Seconds ideal_length,
               std::uint64_t seed);
// Throws UsageError for a rank that is not there.
void add_faults(Cluster& cluster, const std::vector<Fault>& faults, Seconds ideal_length,
                std::uint64_t seed);

}  // namespace gruppetto::sim
