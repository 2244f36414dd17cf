// The workers' speeds at a step whose tasks report progress: their Im, smoothed, against the middle
// one. It also learns whether a slow attempt means a slow worker.
#pragma once

#include <cmath>
#include <vector>

#include "core/farm_state.hpp"

namespace gruppetto::adaptive {

class ProgressRates {
public:
    explicit ProgressRates(StepId step) : step_(step) {}

    void ended(const Attempt& attempt) {
        has_phases_ = attempt.report && attempt.report->phase.count > 1;
    }
    void update(const FarmState& state);

    // In points a second; unknown without readings.
    double usual() const { return usual_; }
    // Unknown without a reading.
    double speed(WorkerId worker) const;
    // The factor by which a worker's Im typically strays from its average.
    double noise() const { return std::exp(log_noise_); }
    // Slow in more than one attempt in a row.
    bool is_proven_slow(WorkerId worker) const {
        return number_of(worker) < rates_.size() && rates_[number_of(worker)].slow_attempts > 1;
    }
    // In this job, a slow attempt seldom means a slow worker.
    bool slowness_is_luck() const { return recovery_rate_ > mostly; }
    bool slowness_may_be_luck() const { return recovery_rate_ > now_and_then; }

private:
    static constexpr double mostly = 0.6;
    static constexpr double now_and_then = 0.15;

    struct Rate {
        double points_a_second = unknown;  // averaged over about a task
        Seconds read_at = 0;
        AttemptId attempt{};    // of the latest reading
        int slow_attempts = 0;  // in a row
    };

    void take_reading(const Worker& worker, Seconds memory);
    void count_slow_attempts(const Worker& worker, Rate& rate);

    StepId step_;
    std::vector<Rate> rates_;  // by worker number
    double usual_ = unknown;
    bool has_phases_ = false;  // then a worker's Im swings from one to the next
    double log_noise_ = 0;
    double recovery_rate_ = 0.3;  // how often the attempt after a slow one is not slow, lately
};

// A speed that changes by this factor is believed at once, and not smoothed.
constexpr double sudden_change = 2.5;

}  // namespace gruppetto::adaptive
