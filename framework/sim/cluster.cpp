#include "sim/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/draws.hpp"
#include "base/errors.hpp"
#include "base/quartiles.hpp"
#include "base/text.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {
namespace {

// Rough figures for killing a task, and for starting the next runner.
constexpr Seconds cancellation_delay = 0.002;
constexpr Seconds runner_start_delay = 0.002;
constexpr double load_changes_per_job = 20;
constexpr int load_changes_per_cycle = 64;
constexpr double least_replayed_share = 1e-3;

struct ClassNumber {
    std::string_view name;
    double WorkerClass::*field;
    double least;
    double most;
};

constexpr std::array class_numbers{ClassNumber{"speed", &WorkerClass::speed, 0.001, 1000},
                                   ClassNumber{"spread", &WorkerClass::spread, 0, 2},
                                   ClassNumber{"load", &WorkerClass::load, 0, 0.9},
                                   ClassNumber{"idle-watts", &WorkerClass::idle_watts, 0, 1e6},
                                   ClassNumber{"peak-watts", &WorkerClass::peak_watts, 0, 1e6}};

std::uint32_t worker_count(std::string_view what, std::string_view text) {
    const auto count = parse_count(text);
    if (!count || *count < 1 || *count > most_workers) {
        throw UsageError(fmt::format("{} takes a whole number from 1 to {}, not '{}'", what,
                                     most_workers, printable(text)));
    }
    return static_cast<std::uint32_t>(*count);
}

void set_class_number(WorkerClass& workers, std::string_view key, std::string_view text) {
    for (const ClassNumber& number : class_numbers) {
        if (number.name != key) continue;
        const auto value = parse_number(text);
        if (!value || *value < number.least || *value > number.most) {
            throw UsageError(fmt::format("--workers: {} takes a number from {} to {}, not '{}'",
                                         key, number.least, number.most, printable(text)));
        }
        workers.*number.field = *value;
        return;
    }
    throw UsageError(
        fmt::format("--workers has no key '{}'; it has per-host, speed, spread, load, "
                    "idle-watts, peak-watts, replay, replay-job, gpus and mem",
                    printable(key)));
}

std::shared_ptr<const LoadCycle> background_load(double mean, Seconds ideal_length, Draws draws) {
    const double swing = std::min(mean, (1 - mean) * 0.9);
    LoadCycle cycle{.loads = {}, .period = 0};
    for (int change = 0; change < load_changes_per_cycle; ++change) {
        cycle.loads.push_back({cycle.period, 1 - draws.between(mean - swing, mean + swing)});
        cycle.period += draws.exponential() * ideal_length / load_changes_per_job;
    }
    return std::make_shared<const LoadCycle>(std::move(cycle));
}

// Turns each host's recorded task durations into loads. The fastest host's median duration counts
// as speed 1, and each recording is stretched over the job.
std::vector<std::shared_ptr<const LoadCycle>> replays(
    const std::vector<std::vector<Seconds>>& hosts, Seconds ideal_length) {
    Seconds usual = never;
    for (const auto& durations : hosts) usual = std::min(usual, quartiles_of(durations).median);
    std::vector<std::shared_ptr<const LoadCycle>> cycles;
    for (const auto& durations : hosts) {
        const Seconds length = std::accumulate(durations.begin(), durations.end(), 0.0);
        LoadCycle cycle{.loads = {}, .period = ideal_length};
        Seconds time = 0;
        for (const Seconds duration : durations) {
            cycle.loads.push_back(
                {time / length * ideal_length,
                 std::clamp(usual / duration, least_replayed_share, 1 / least_replayed_share)});
            time += duration;
        }
        cycles.push_back(std::make_shared<const LoadCycle>(std::move(cycle)));
    }
    return cycles;
}

}  // namespace

WorkerClass parse_worker_class(std::string_view text, const std::string& comment) {
    const std::size_t colon = text.find(':');
    WorkerClass workers{worker_count("--workers", text.substr(0, colon))};
    if (colon == std::string_view::npos) return workers;
    std::string_view replay;
    std::string_view replay_job;
    for (const auto& [key, value] : split_settings(text.substr(colon + 1))) {
        if (key == "per-host") {
            workers.per_host = worker_count("--workers: per-host", value);
        } else if (key == "gpus") {
            workers.gpus = value == "0" ? 0 : worker_count("--workers: gpus", value);
        } else if (key == "mem") {
            workers.memory = parse_memory(value).value_or(0);
            if (workers.memory == 0)
                throw UsageError(fmt::format("--workers: mem takes a size such as 64G, not '{}'",
                                             printable(value)));
        } else if (key == "replay" || key == "replay-job") {
            if (value.empty()) throw UsageError(fmt::format("--workers: {} needs a value", key));
            (key == "replay" ? replay : replay_job) = value;
        } else {
            set_class_number(workers, key, value);
        }
    }
    if (workers.idle_watts > workers.peak_watts) {
        throw UsageError("--workers: idle-watts must lie between 0 and peak-watts");
    }
    if (replay.empty() && !replay_job.empty())
        throw UsageError("--workers: replay-job needs replay");
    if (!replay.empty())
        workers.replayed_durations =
            read_durations_by_host(read_text_file(std::string(replay), comment), replay_job);
    return workers;
}

std::string host_name_of(std::uint32_t host) {
    return fmt::format("node{}", host);
}

Cluster build_cluster(const std::vector<WorkerClass>& classes, std::uint64_t seed) {
    Cluster cluster;
    std::uint32_t hosts = 0;
    for (const WorkerClass& workers : classes) {
        for (std::uint32_t index = 0; index < workers.count; ++index) {
            if (index % workers.per_host == 0) {
                ++hosts;
                cluster.idle_watts += workers.idle_watts;
            }
            Draws draws{seed, draws_for::speed, cluster.workers.size()};
            cluster.workers.push_back(
                {.host = host_name_of(hosts),
                 .speed = workers.speed * std::exp(workers.spread * draws.normal()),
                 .runner_start = runner_start_delay,
                 .runner_stop = cancellation_delay});
            cluster.active_watts.push_back((workers.peak_watts - workers.idle_watts) /
                                           workers.per_host);
        }
    }
    return cluster;
}

void add_loads(Cluster& cluster, const std::vector<WorkerClass>& classes, Seconds ideal_length,
               std::uint64_t seed) {
    std::size_t next = 0;
    for (const WorkerClass& workers : classes) {
        const auto replayed = replays(workers.replayed_durations, ideal_length);
        std::shared_ptr<const LoadCycle> host_load;
        for (std::uint32_t index = 0; index < workers.count; ++index, ++next) {
            auto& cycles = cluster.workers[next].cycles;
            if (workers.load > 0 && index % workers.per_host == 0) {
                host_load =
                    background_load(workers.load, ideal_length, {seed, draws_for::load, next});
            }
            if (host_load) cycles.push_back(host_load);
            cluster.workers[next].host_load = host_load;
            if (!replayed.empty()) cycles.push_back(replayed[index % replayed.size()]);
        }
    }
}

}  // namespace gruppetto::sim
