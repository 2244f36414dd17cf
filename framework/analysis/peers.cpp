#include "analysis/peers.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/line_fit.hpp"

namespace gruppetto {
namespace {

std::vector<double> powers_of_size(const RunView& run) {
    std::vector<LineFit> fits(run.steps);
    for (const AttemptView& attempt : run.attempts) {
        if (attempt.outcome == Outcome::succeeded && attempt.size > 0 && attempt.seconds() > 0)
            fits[attempt.step].add(std::log(attempt.size), std::log(attempt.seconds_each()));
    }
    std::vector<double> powers;
    powers.reserve(fits.size());
    for (const LineFit& fit : fits) powers.push_back(std::clamp(fit.slope(1, 1e-6), 0.0, 1.0));
    return powers;
}

// Of two middle values the healthier, so that one slow task in two is seen.
// Where only a few long tasks were watched, they are no yardstick for themselves.
double usual_of(std::vector<double>& values, std::size_t name, std::size_t peers) {
    if (values.empty() || 2 * values.size() < peers) return unknown;
    const bool more_is_better = name == figure::im || name == figure::cpu_share;
    const auto middle = values.begin() + (std::ssize(values) - (more_is_better ? 0 : 1)) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

}  // namespace

Peers::Peers(const RunView& run) : powers_(powers_of_size(run)), usual_(run.steps) {
    std::vector<std::array<std::vector<double>, figure::count>> values(run.steps);
    // The seconds and the CPU seconds that each task's checkpoints hold.
    std::unordered_map<TaskNumber, std::pair<Seconds, Seconds>> saved;
    for (const AttemptView& attempt : run.attempts) {
        if (const Seconds kept = useful_seconds(attempt); kept > 0 && !attempt.is_final()) {
            saved[attempt.tasks.first].first += kept;
            saved[attempt.tasks.first].second += attempt.cpu_share() * kept;
        }
        if (attempt.outcome != Outcome::succeeded) continue;
        AttemptFigures figures = figures_of(attempt);
        if (const auto earlier = saved.find(attempt.tasks.first); earlier != saved.end()) {
            figures[figure::seconds_for_size] *= 1 + earlier->second.first / attempt.seconds();
            figures[figure::task_seconds] += earlier->second.first;
            figures[figure::task_cpu] += earlier->second.second;
        }
        for (std::size_t name = 0; name < figure::count; ++name) {
            if (std::isfinite(figures[name])) values[attempt.step][name].push_back(figures[name]);
        }
    }
    for (std::size_t step = 0; step < run.steps; ++step) {
        const std::size_t peers = values[step][figure::task_seconds].size();
        for (std::size_t name = 0; name < figure::count; ++name)
            usual_[step][name] = usual_of(values[step][name], name, peers);
    }
}

AttemptFigures Peers::figures_of(const AttemptView& attempt) const {
    const Usage& usage = attempt.usage;
    const auto share = [&](double amount) { return std::min(amount / attempt.seconds(), 1.0); };
    const double throttled = std::fmax(usage.throttled_seconds, 0);
    // A throttled process is also counted as waiting for a CPU.
    return {attempt.seconds_each(),
            attempt.size > 0
                ? attempt.seconds_each() / std::pow(attempt.size, powers_[attempt.step])
                : unknown,
            attempt.cpu_seconds / static_cast<double>(attempt.tasks.count),
            attempt.cpu_share(),
            attempt.im,
            attempt.points,
            attempt.size,
            share(usage.queue_seconds - throttled),
            share(throttled + usage.stopped_seconds),
            share(usage.blocked_seconds),
            usage.major_faults / attempt.seconds(),
            usage.disk_bytes / attempt.seconds()};
}

}  // namespace gruppetto
