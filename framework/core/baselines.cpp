#include "core/baselines.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto {
namespace {

constexpr std::size_t remembered_endings = 256;

}  // namespace

double Baselines::low_fence(const Quartiles& peers) const {
    return peers.low_fence(settings_.k, settings_.margin);
}

Rating Baselines::rate(WorkerId worker, StepId step, Speed speed) {
    Step& peers = steps_[step];
    Population& population = speed.measure == Measure::cpu_share ? peers.cpu_shares : peers.rates;
    const double level = speed.level();
    population.set(number_of(worker), level);

    const Quartiles& quartiles = population.quartiles();
    const double low = low_fence(quartiles);
    const double high = quartiles.high_fence(settings_.k, settings_.margin);
    Rating rating{SpeedClass::average, {quartiles.q1, quartiles.median, quartiles.q3, low, level}};
    if (level < low) rating.speed_class = SpeedClass::low;
    if (level > high) rating.speed_class = SpeedClass::high;
    return rating;
}

void Baselines::forget(WorkerId worker) {
    for (auto& [id, step] : steps_) {
        step.rates.set(number_of(worker), unknown);
        step.cpu_shares.set(number_of(worker), unknown);
    }
}

void Baselines::finished(StepId step, double size, const Ended& ended) {
    Step& peers = steps_[step];
    const std::size_t slot = peers.endings++ % remembered_endings;
    const Seconds each = (ended.end - ended.start) / static_cast<double>(ended.tasks.count);
    peers.durations.set(slot, each);
    total_seconds_ += ended.end - ended.start;
    peers.seconds += ended.end - ended.start;
    peers.longest = std::max(peers.longest, each);
    if (size > 0) {
        peers.seconds_per_size.set(slot, each / size);
        peers.sizes += size * static_cast<double>(ended.tasks.count);
        peers.seconds_of_sized += ended.end - ended.start;
    }
    if (size >= peers.largest_size) {
        peers.largest_size = size;
        peers.seconds_of_largest = each;
    }
    peers.gaps.set(slot, ended.longest_gap);
    peers.finished += ended.tasks.count;
}

std::optional<Evidence> Baselines::overdue(StepId step, double size, const Report& report,
                                           std::size_t running, Seconds expected) const {
    if (report.still <= shortest_stall_) return std::nullopt;
    Evidence evidence{.value = report.still};
    // The first tasks to finish are the short ones, so they are no yardstick while they are few.
    const auto found = steps_.find(step);
    if (found != steps_.end() && found->second.finished >= running) {
        const Step& peers = found->second;
        const bool by_gaps = report.has_points && peers.gaps.size() > 0;
        // A large task may take longer than its peers. A small one may not be quicker, as each
        // has a fixed cost.
        const double ratio = typical_seconds(step, size) / typical_seconds(step);
        const double scale = std::isfinite(ratio) ? std::max(ratio, 1.0) : 1;
        const Quartiles& plain = (by_gaps ? peers.gaps : peers.durations).quartiles();
        const Quartiles usual{scale * plain.q1, scale * plain.median, scale * plain.q3};
        evidence = {usual.q1, usual.median, usual.q3,
                    usual.high_fence(2 * settings_.k, settings_.stall - 1), report.still};
    } else {
        evidence.fence = settings_.stall * expected;
        if (report.has_points) {
            // Its own past: still for most of its life, and far longer than ever before.
            evidence.fence = std::fmin(
                evidence.fence, std::max(report.age / 2, 3 * settings_.stall * report.longest_gap));
        }
    }
    if (report.still > evidence.fence) return evidence;
    return std::nullopt;
}

// A task that prints now and then is often quiet, but not for most of its life.
bool Baselines::has_stalled(const Evidence& overdue, const Report& report) const {
    return report.quiet > std::max({overdue.fence, shortest_stall_, report.still / 2});
}

Seconds Baselines::typical_seconds(StepId step, double size) const {
    const auto found = steps_.find(step);
    if (found == steps_.end()) return unknown;
    const Step& peers = found->second;
    if (!(size > 0) || peers.seconds_per_size.size() == 0)
        return peers.durations.quartiles().median;
    // Fixed costs make small tasks a poor guide to large ones, so a larger one that has run caps
    // it.
    const Seconds in_proportion = size * peers.seconds_per_size.quartiles().median;
    return size < peers.largest_size ? std::min(in_proportion, peers.seconds_of_largest)
                                     : in_proportion;
}

Seconds Baselines::mean_seconds(StepId step, double size) const {
    const auto found = steps_.find(step);
    if (found == steps_.end()) return unknown;
    const Step& peers = found->second;
    return size > 0 && peers.sizes > 0 ? size * peers.seconds_of_sized / peers.sizes
                                       : peers.seconds / static_cast<double>(peers.finished);
}

Seconds Baselines::longest_seconds(StepId step) const {
    const auto found = steps_.find(step);
    return found == steps_.end() ? unknown : found->second.longest;
}

Seconds Baselines::seconds_of_largest(StepId step) const {
    const auto found = steps_.find(step);
    return found == steps_.end() ? unknown : found->second.seconds_of_largest;
}

}  // namespace gruppetto
