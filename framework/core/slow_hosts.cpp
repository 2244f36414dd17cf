#include "core/slow_hosts.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace gruppetto {
namespace {

using Scale = std::pair<StepId, Measure>;  // readings compare only within one

Scale scale_of(const Worker& worker) {
    return {worker.speed_step, worker.speed.measure};
}

struct HostSpeed {
    HostVerdict verdict;
    double mean = 0;
    double fastest = -never;
    std::size_t first_reading = 0;
    std::size_t readings = 0;
};

// The hosts whose latest reading is on one scale.
struct Comparison {
    std::vector<HostSpeed> hosts;
    std::vector<double> readings;
};

void add_host(const Workers& workers, std::size_t index, const std::vector<WorkerId>& members,
              std::map<Scale, Comparison>& comparisons) {
    const Worker* latest = nullptr;
    std::size_t present = 0;
    for (const WorkerId id : members) {
        const Worker& worker = workers[id];
        if (worker.contact == Contact::lost) continue;
        ++present;
        if (latest == nullptr || worker.rated_at > latest->rated_at) latest = &worker;
    }
    if (latest == nullptr || latest->speed.measure == Measure::none) return;

    Comparison& comparison = comparisons[scale_of(*latest)];
    HostSpeed host{.verdict = {.host = index, .rated_at = latest->rated_at, .evidence = {}},
                   .first_reading = comparison.readings.size()};
    double sum = 0;
    for (const WorkerId id : members) {
        const Worker& worker = workers[id];
        if (worker.contact == Contact::lost || scale_of(worker) != scale_of(*latest)) continue;
        comparison.readings.push_back(worker.speed.level());
        sum += worker.speed.level();
        ++host.readings;
        if (worker.speed.level() > host.fastest) {
            host.fastest = worker.speed.level();
            host.verdict.fastest = id;
        }
    }
    host.mean = sum / static_cast<double>(host.readings);
    if (2 * host.readings > present) comparison.hosts.push_back(host);
}

Quartiles quartiles_between(const Comparison& comparison, double least_mean, double most_mean) {
    std::vector<double> readings;
    for (const HostSpeed& host : comparison.hosts) {
        if (host.mean < least_mean || host.mean > most_mean) continue;
        const auto own = std::span(comparison.readings).subspan(host.first_reading, host.readings);
        readings.insert(readings.end(), own.begin(), own.end());
    }
    return quartiles_of(std::move(readings));
}

void compare(Comparison& comparison, const Baselines& baselines) {
    std::vector<HostSpeed>& hosts = comparison.hosts;
    // Of two middle hosts the faster, so that one slow host in two is seen.
    const auto middle = hosts.begin() + std::ssize(hosts) / 2;
    std::nth_element(hosts.begin(), middle, hosts.end(),
                     [](const auto& a, const auto& b) { return a.mean < b.mean; });
    const double factor = baselines.settings().host;
    const double far_slower = middle->mean / factor;
    const auto suspect = [&](const HostSpeed& host) { return host.fastest < far_slower; };
    if (std::none_of(hosts.begin(), middle, suspect)) return;

    const Quartiles peers = quartiles_between(comparison, far_slower, middle->mean * factor);
    const double fence = std::min(far_slower, baselines.low_fence(peers));
    for (HostSpeed& host : hosts) {
        host.verdict.slow = host.fastest < fence;
        host.verdict.evidence = {peers.q1, peers.median, peers.q3, fence, host.fastest};
    }
}

}  // namespace

std::vector<HostVerdict> judge_hosts(const FarmState& state) {
    const std::vector<Host>& hosts = state.nodes.hosts();
    std::map<Scale, Comparison> comparisons;
    for (std::size_t index = 0; index < hosts.size(); ++index) {
        add_host(state.workers, index, hosts[index].workers, comparisons);
    }
    std::vector<HostVerdict> verdicts;
    for (auto& [scale, comparison] : comparisons) {
        if (comparison.hosts.size() < 2) continue;
        compare(comparison, state.baselines);
        for (const HostSpeed& host : comparison.hosts) verdicts.push_back(host.verdict);
    }
    return verdicts;
}

}  // namespace gruppetto
