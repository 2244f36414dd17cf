#include "node/slow_cpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include "probes/host.hpp"
#include "probes/speed_probe.hpp"

namespace gruppetto {
namespace {

constexpr Seconds trial_length = 0.005;
constexpr Seconds first_period = 80e-6;
constexpr Seconds shortest_period = 10e-6;  // the kernel's limit
constexpr int trials = 3;
// Shares of the time that interrupts take. Near the highest, the kernel begins to skip some and the
// speed rises again, so their cost is measured well below that.
constexpr double least_time_taken = 0.1;
constexpr double safe_time_taken = 0.4;
constexpr double most_time_taken = 2.0 / 3;
constexpr double tolerated_shortfall = 0.6;

double speed_under(Seconds period) {
    const InterruptTimer timer(period);
    timer.switch_to(true);
    return arithmetic_speed(trial_length);
}

}  // namespace

SlowCpu::SlowCpu(const std::vector<Injection>& injections, Seconds start) {
    try {
        for (const Injection& injection : injections) {
            if (injection.fault != Injection::Fault::slow_cpu) continue;
            Stretch stretch{start + injection.at, std::nullopt};
            if (injection.factor > 1) stretch.timer.emplace(period_for(injection.factor));
            stretches_.push_back(std::move(stretch));
        }
    } catch (const std::system_error& refusal) {
        outcome_.error = refusal.code().value();
    }
}

// The share of the time that interrupts take is their cost over their period.
Seconds SlowCpu::period_for(double factor) {
    const double full_speed = arithmetic_speed(trial_length);
    Seconds cost = first_period * safe_time_taken;
    for (int round = 0; round < trials; ++round) {
        const Seconds period = std::max(cost / safe_time_taken, shortest_period);
        cost = period * std::max(1 - speed_under(period) / full_speed, least_time_taken);
    }
    const Seconds period =
        std::max(cost / std::min(1 - 1 / factor, most_time_taken), shortest_period);
    const double speed = speed_under(period) / full_speed;
    if (1 / speed < tolerated_shortfall * factor) outcome_.factor_reached = 1 / speed;
    return period;
}

void SlowCpu::keep_time(Seconds now) {
    const auto switch_stretch = [this](std::size_t index, bool on) {
        if (const auto& timer = stretches_[index].timer) timer->switch_to(on);
    };
    for (; begun_ < stretches_.size() && stretches_[begun_].from <= now; ++begun_) {
        if (begun_ > 0) switch_stretch(begun_ - 1, false);
        switch_stretch(begun_, true);
    }
}

std::optional<Notice> slow_cpu_notice(const SlowCpuOutcome& outcome) {
    if (outcome.error != 0) {
        return Notice{"slowcpu",
                      fmt::format("--inject slowcpu has no effect on {}: its kernel refuses "
                                  "perf_event_open ({}); see kernel.perf_event_paranoid",
                                  host_name(), errno_text(outcome.error))};
    }
    if (std::isnan(outcome.factor_reached)) return std::nullopt;
    return Notice{"slowcpu", fmt::format("--inject slowcpu reaches only a factor of {:.1f} on {}",
                                         outcome.factor_reached, host_name())};
}

}  // namespace gruppetto
