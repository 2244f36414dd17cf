// Differential evolution on Rosenbrock's valley, whose lowest point is 0 at (1, ..., 1).
//
// Each member gets its next trial as soon as its last is back, so no generation waits for its
// slowest evaluation. Usage: evolution [MEMBERS] [MOST_TRIALS]
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <gruppetto/gruppetto.hpp>
#include <map>
#include <random>

#include "arguments.hpp"

namespace {

using Point = std::array<double, 4>;

double rosenbrock(const Point& x) {
    double sum = 0;
    for (std::size_t i = 0; i + 1 < x.size(); ++i) {
        const double across = x[i + 1] - x[i] * x[i];
        sum += 100 * across * across + (1 - x[i]) * (1 - x[i]);
    }
    return sum;
}

struct Member {
    Point point{};
    double cost = HUGE_VAL;
};

// The member, with most of its coordinates moved by the difference between two others.
Point next_trial(const std::vector<Member>& members, std::size_t index, std::mt19937& random) {
    std::vector<Member> three;
    std::sample(members.begin(), members.end(), std::back_inserter(three), 3, random);
    std::shuffle(three.begin(), three.end(), random);
    std::uniform_real_distribution<double> unit;
    const double weight = 0.5 + unit(random) / 2;
    Point trial = members[index].point;
    for (std::size_t i = 0; i < trial.size(); ++i) {
        if (unit(random) < 0.9)
            trial[i] = three[0].point[i] + weight * (three[1].point[i] - three[2].point[i]);
    }
    return trial;
}

}  // namespace

int main(int argc, char** argv) {
    constexpr std::string_view usage = "evolution [MEMBERS] [MOST_TRIALS]";
    std::vector<Member> members(
        static_cast<std::size_t>(std::max(size_argument(argc, argv, 1, 40, usage), 4)));
    const int most_trials = size_argument(argc, argv, 2, 100'000, usage);
    gruppetto::Farm farm(argc, argv, {.idempotent = true});

    gruppetto::AsCompleted<double> pending;
    std::map<std::uint64_t, std::tuple<gruppetto::Future<double>, std::size_t, Point>> trials;
    const auto submit = [&](std::size_t member, const Point& point) {
        const auto future = farm.submit<rosenbrock>(point);
        pending.add(future);
        trials.emplace(future.id(), std::tuple(future, member, point));
    };
    std::mt19937 random(1);
    for (std::size_t index = 0; index < members.size(); ++index) {
        for (double& x : members[index].point)
            x = std::uniform_real_distribution(-2.0, 2.0)(random);
        submit(index, members[index].point);
    }

    Member best;
    int count = 0;
    while (best.cost > 1e-8 && count++ < most_trials) {
        const auto [future, index, point] = trials.extract(pending.next()->id()).mapped();
        const Member tried{point, future.get()};
        if (tried.cost < members[index].cost) members[index] = tried;
        if (tried.cost < best.cost) best = tried;
        submit(index, next_trial(members, index, random));
    }
    for (auto& [id, trial] : trials) std::get<0>(trial).cancel();

    std::printf("cost %.3g after %d trials, at", best.cost, std::min(count, most_trials));
    for (const double x : best.point) std::printf(" %.4f", x);
    std::printf("\n");
}
