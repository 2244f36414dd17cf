// `--inject` in a simulation.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/draws.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "sim/cluster.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {
namespace {

constexpr int bursts_per_cycle = 64;
constexpr double largest_factor = 1e6;
constexpr double most_bursts_per_job = 1e4;

// Larger numbers would make the simulation's sums of times meaningless.
bool can_be_simulated(const FaultSpec& fault) {
    const double last = fault.until.value == never ? fault.from.value : fault.until.value;
    return fault.factor <= largest_factor &&
           std::max({last, fault.mean_burst.value, fault.mean_calm.value}) <= longest_task;
}

std::vector<std::size_t> workers_on(std::uint32_t host, const Cluster& cluster) {
    const std::string name = host_name_of(host);
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < cluster.workers.size(); ++index) {
        if (cluster.workers[index].host == name) found.push_back(index);
    }
    if (found.empty()) {
        throw UsageError(fmt::format("--inject names {}, but the hosts are {} to {}", name,
                                     cluster.workers.front().host, cluster.workers.back().host));
    }
    return found;
}

// The indices of the workers that the fault hits. A share of the workers is at least one.
std::vector<std::size_t> victims_of(const FaultSpec& fault, const Cluster& cluster, Draws draws) {
    if (fault.host > 0) return workers_on(fault.host, cluster);
    const std::size_t workers = cluster.workers.size();
    if (fault.worker > workers) {
        throw UsageError(fmt::format("--inject names worker {}, but the workers are 1 to {}",
                                     fault.worker, workers));
    }
    if (fault.worker > 0) return {fault.worker - 1};
    const auto count = static_cast<std::size_t>(
        std::max(1.0, std::round(fault.share * static_cast<double>(workers))));
    std::vector<std::size_t> all(workers);
    std::iota(all.begin(), all.end(), 0);
    for (std::size_t index = 0; index < count; ++index) {
        std::swap(all[index], all[index + draws.below(workers - index)]);
    }
    all.resize(count);
    return all;
}

std::shared_ptr<const LoadCycle> bursts_of(const FaultSpec& fault, Seconds ideal_length,
                                           Draws draws) {
    const Seconds burst = fault.mean_burst.in(ideal_length);
    const Seconds calm = fault.mean_calm.in(ideal_length);
    if ((burst + calm) * most_bursts_per_job < ideal_length) {
        throw UsageError(
            fmt::format("--inject: bursts so short would come over {} times in a job "
                        "of {}; give the workers a lower speed instead",
                        most_bursts_per_job, format_duration(ideal_length)));
    }
    LoadCycle cycle{.loads = {}, .period = 0};
    bool slow = draws.chance(burst / (burst + calm));
    for (int change = 0; change < 2 * bursts_per_cycle; ++change, slow = !slow) {
        cycle.loads.push_back({cycle.period, slow ? 1 / fault.factor : 1});
        cycle.period += draws.exponential() * (slow ? burst : calm);
    }
    return std::make_shared<const LoadCycle>(std::move(cycle));
}

void insert_by_time(auto& changes, const auto& change) {
    const auto later = std::find_if(changes.begin(), changes.end(),
                                    [&](const auto& other) { return other.from > change.from; });
    changes.insert(later, change);
}

}  // namespace

FaultSpec parse_fault(std::string_view text) {
    if (const auto fault = parse_fault_spec(text); fault && can_be_simulated(*fault)) return *fault;
    throw UsageError(fmt::format(
        "--inject takes slow:WORKER:FACTOR[@T[..UNTIL]], the same with slowcpu or slowio, "
        "bursts:WORKER:FACTOR:BURST:CALM, freeze:WORKER@T[..UNTIL] or kill:WORKER@T, with WORKER "
        "from 1, a share such as 5% or a host such as node2, FACTOR from 1, and UNTIL after T and "
        "in the same form, not '{}'",
        printable(text)));
}

void add_faults(Cluster& cluster, const std::vector<FaultSpec>& faults, Seconds ideal_length,
                std::uint64_t seed) {
    std::uint64_t number = 0;
    for (const FaultSpec& fault : faults) {
        const Seconds from = fault.from.in(ideal_length);
        const Seconds until = fault.until.in(ideal_length);
        const auto slow_down = [&](std::vector<Load>& loads) {
            insert_by_time(loads, Load{from, 1 / fault.factor});
            if (until != never) insert_by_time(loads, Load{until, 1});
        };
        const Draws choice{seed, draws_for::victims, ++number};
        for (const std::size_t index : victims_of(fault, cluster, choice)) {
            WorkerModel& worker = cluster.workers[index];
            switch (fault.kind) {
                case FaultSpec::Kind::slow:
                    slow_down(worker.loads);
                    break;
                case FaultSpec::Kind::slow_cpu:
                    slow_down(worker.cpu_loads);
                    break;
                case FaultSpec::Kind::slow_io:
                    slow_down(worker.io_loads);
                    break;
                case FaultSpec::Kind::bursts:
                    worker.cycles.push_back(
                        bursts_of(fault, ideal_length, {seed, draws_for::bursts, number, index}));
                    break;
                case FaultSpec::Kind::freeze:
                    insert_by_time(worker.outages, Outage{Outage::Kind::freeze, from, until});
                    break;
                case FaultSpec::Kind::kill:
                    insert_by_time(worker.outages, Outage{Outage::Kind::death, from});
            }
        }
    }
}

}  // namespace gruppetto::sim
