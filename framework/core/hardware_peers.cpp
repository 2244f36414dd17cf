#include "core/hardware_peers.hpp"

#include "base/quartiles.hpp"

namespace gruppetto {

void HardwarePeers::measure() {
    std::map<std::uint32_t, std::vector<double>> speeds;
    std::map<std::pair<std::uint32_t, StepId>, std::vector<double>> rates;
    for (const Worker& worker : state_.workers.all()) {
        if (worker.contact != Contact::heard) continue;
        const std::uint32_t hardware = state_.nodes[worker.node].hardware;
        speeds[hardware].push_back(worker.known_speed());
        if (worker.speed.measure == Measure::points && worker.speed.im >= 0)
            rates[{hardware, worker.speed_step}].push_back(worker.speed.im);
    }
    speeds_.clear();
    progress_rates_.clear();
    for (auto& [hardware, all] : speeds) speeds_[hardware] = upper_median(all);
    for (auto& [scale, all] : rates) progress_rates_[scale] = upper_median(all);
    is_fresh_ = true;
}

bool HardwarePeers::explains(const Worker& worker) {
    if (state_.nodes.kinds_of_hardware() < 2) return false;
    // No processor is denied to a task for being old.
    if (worker.outlier && worker.speed.measure == Measure::cpu_share) return false;
    if (!is_fresh_) measure();
    const std::uint32_t hardware = state_.nodes[worker.node].hardware;
    const auto keeps_up = [&](double own, const auto& medians, const auto& key) {
        const auto median = medians.find(key);
        return median == medians.end() ||
               !(own * state_.baselines.settings().host < median->second);
    };
    return keeps_up(worker.known_speed(), speeds_, hardware) &&
           (worker.speed.measure != Measure::points ||
            keeps_up(worker.speed.im, progress_rates_, std::pair(hardware, worker.speed_step)));
}

}  // namespace gruppetto
