// Tells an older processor from a sick one, where a run has several models.
//
// Workers are compared with all others, and get tasks by the speed that this gives them. But one
// that is as fast as those with the same model of processor is not called slow.
#pragma once

#include <map>
#include <tuple>

#include "core/farm_state.hpp"

namespace gruppetto {

class HardwarePeers {
public:
    explicit HardwarePeers(const FarmState& state) : state_(state) {}

    // Whether its processor's model accounts for all that the worker has been seen to lack.
    bool explains(const Worker& worker);
    // Due when workers' speeds have changed.
    void forget() { is_fresh_ = false; }

private:
    void measure();

    const FarmState& state_;
    bool is_fresh_ = false;
    // Medians by Node::hardware.
    std::map<std::uint32_t, double> speeds_;
    std::map<std::pair<std::uint32_t, StepId>, double> progress_rates_;
};

}  // namespace gruppetto
