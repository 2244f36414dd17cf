// Lets an ensemble of star clusters collapse, and checks that each conserves its energy.
// Shows containers of plain structs as inputs and results, and checkpoints. G and each cluster's
// mass are 1.
#include <array>
#include <cmath>
#include <cstdio>
#include <gruppetto/gruppetto.hpp>
#include <random>

#include "arguments.hpp"

using Vector = std::array<double, 3>;

struct Star {
    double mass;
    Vector position;
    Vector velocity;
};
using Cluster = std::vector<Star>;

// Softened, so that a close encounter needs no shorter step.
double distance(const Star& a, const Star& b) {
    double square = 0.1 * 0.1;
    for (std::size_t k = 0; k < 3; ++k) square += std::pow(a.position[k] - b.position[k], 2);
    return std::sqrt(square);
}

double energy(const Cluster& stars) {
    double sum = 0;
    for (auto a = stars.begin(); a != stars.end(); ++a) {
        for (const double speed : a->velocity) sum += a->mass * speed * speed / 2;
        for (auto b = stars.begin(); b != a; ++b) sum -= a->mass * b->mass / distance(*a, *b);
    }
    return sum;
}

void drift(Cluster& stars, double time) {
    for (Star& star : stars) {
        for (std::size_t k = 0; k < 3; ++k) star.position[k] += time * star.velocity[k];
    }
}

void kick(Cluster& stars, double time) {
    for (auto a = stars.begin(); a != stars.end(); ++a) {
        for (auto b = stars.begin(); b != a; ++b) {
            const double r = distance(*a, *b);
            const double strength = time / (r * r * r);
            for (std::size_t k = 0; k < 3; ++k) {
                const double pull = strength * (b->position[k] - a->position[k]);
                a->velocity[k] += b->mass * pull;
                b->velocity[k] -= a->mass * pull;
            }
        }
    }
}

Cluster leapfrog(Cluster start, int steps, gruppetto::Task& task) {
    constexpr double time_step = 0.001;
    auto state = task.restore<std::pair<int, Cluster>>().value_or(std::pair(0, std::move(start)));
    auto& [step, stars] = state;
    while (step < steps) {
        drift(stars, time_step / 2);
        kick(stars, time_step);
        drift(stars, time_step / 2);
        task.progress(++step, steps);
        task.checkpoint(state);
    }
    return stars;
}

Cluster cluster_at_rest(int size, std::mt19937_64& random) {
    std::uniform_real_distribution place(-1.0, 1.0);
    Cluster stars(static_cast<std::size_t>(size));
    for (Star& star : stars) star = {1.0 / size, {place(random), place(random), place(random)}, {}};
    return stars;
}

int main(int argc, char** argv) {
    constexpr auto usage = "nbody [CLUSTERS [STARS [STEPS]]]";
    const int clusters = size_argument(argc, argv, 1, 16, usage);
    const int stars = size_argument(argc, argv, 2, 128, usage);
    const int steps = size_argument(argc, argv, 3, 5000, usage);
    gruppetto::Farm farm(argc, argv, {.idempotent = true});

    std::mt19937_64 random(1);  // the same inputs every time, so that a run can be resumed
    std::vector<Cluster> before(static_cast<std::size_t>(clusters));
    for (Cluster& cluster : before) cluster = cluster_at_rest(stars, random);
    const std::vector<Cluster> after = farm.map<leapfrog>(before, steps);

    std::printf("cluster  energy before  energy after  relative change\n");
    for (std::size_t index = 0; index < after.size(); ++index) {
        const double first = energy(before[index]);
        const double last = energy(after[index]);
        std::printf("%7zu  %13.9f  %12.9f  %15.1e\n", index + 1, first, last, last / first - 1);
    }
}
