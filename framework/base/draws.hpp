#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>

namespace gruppetto {

// Random numbers that depend only on their keys, such as {seed, task, worker}, and not on the order
// of events. So a copy under one policy cannot shift the luck of later tasks. They are the same
// with every standard library.
class Draws {
public:
    Draws(std::initializer_list<std::uint64_t> keys) {
        for (const std::uint64_t key : keys) state_ = next() ^ key;
    }

    // From 0 up to but not including 1.
    double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
    double between(double least, double most) { return least + (most - least) * uniform(); }
    std::uint64_t below(std::uint64_t bound) { return next() % bound; }
    bool chance(double probability) { return uniform() < probability; }
    double exponential() { return -std::log(1 - uniform()); }
    // Box and Muller's method.
    double normal() {
        const double radius = std::sqrt(2 * exponential());
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

private:
    // SplitMix64.
    std::uint64_t next() {
        std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
        bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
        return bits ^ (bits >> 31U);
    }

    std::uint64_t state_ = 0;
};

// Pass one of these as the key after the seed, so that draws for different purposes are
// independent.
namespace draws_for {
enum : std::uint64_t {
    duration = 1ULL << 32U,
    luck,
    progress,
    speed,
    load,
    victims,
    bursts,
    probe
};
}

}  // namespace gruppetto
