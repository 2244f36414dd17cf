#include "adaptive/progress_rates.hpp"

#include <algorithm>
#include <utility>

namespace gruppetto::adaptive {
namespace {

constexpr double slow_attempt = 0.5;       // of the usual rate
constexpr double recoveries_averaged = 3;  // few, so that a change in the job soon shows
constexpr double readings_averaged = 10;   // of each worker, for the noise

}  // namespace

void ProgressRates::update(const FarmState& state) {
    const Seconds memory = state.baselines.typical_seconds(step_) / 2;
    rates_.resize(state.workers.all().size());
    std::vector<double> known;
    for (const Worker& worker : state.workers.all()) {
        // A worker that has gone on to another step keeps its rate, or the last one left in this
        // step would be its own yardstick.
        if (worker.speed_step == step_) take_reading(worker, memory);
        if (const double rate = rates_[number_of(worker.id)].points_a_second; rate > 0)
            known.push_back(rate);
    }
    usual_ = upper_median(known);
}

void ProgressRates::take_reading(const Worker& worker, Seconds memory) {
    Rate& rate = rates_[number_of(worker.id)];
    double& smoothed = rate.points_a_second;
    if (worker.speed.measure != Measure::points || worker.speed.im <= 0) {
        smoothed = unknown;
        return;
    }
    const Seconds passed = worker.rated_at - std::exchange(rate.read_at, worker.rated_at);
    if (passed <= 0 && smoothed > 0) return;
    if (!has_phases_) count_slow_attempts(worker, rate);
    const double change = std::log(worker.speed.im / smoothed);
    if (!(std::abs(change) < std::log(sudden_change))) {
        smoothed = worker.speed.im;
        return;
    }
    log_noise_ +=
        (std::abs(change) - log_noise_) / (readings_averaged * static_cast<double>(rates_.size()));
    smoothed *= std::exp(change * std::fmin(passed / memory, 1));
}

void ProgressRates::count_slow_attempts(const Worker& worker, Rate& rate) {
    const AttemptId attempt = worker.attempts.empty() ? rate.attempt : worker.attempts.front();
    const bool slow = worker.speed.im < slow_attempt * usual_;
    if (std::exchange(rate.attempt, attempt) == attempt) {
        rate.slow_attempts = slow ? std::max(rate.slow_attempts, 1) : 0;
        return;
    }
    if (rate.slow_attempts > 0)
        recovery_rate_ += ((slow ? 0 : 1) - recovery_rate_) / recoveries_averaged;
    rate.slow_attempts = slow ? rate.slow_attempts + 1 : 0;
}

double ProgressRates::speed(WorkerId worker) const {
    if (number_of(worker) >= rates_.size()) return unknown;
    const double speed = rates_[number_of(worker)].points_a_second / usual_;
    return speed < 1 && slowness_is_luck() && !is_proven_slow(worker) ? 1 : speed;
}

}  // namespace gruppetto::adaptive
