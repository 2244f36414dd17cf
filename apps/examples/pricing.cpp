// Prices a European call by Monte Carlo, and compares that with the Black-Scholes formula.
// Shows a shared argument, and a seed that gives every attempt of a task the same numbers.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <gruppetto/gruppetto.hpp>
#include <random>

#include "arguments.hpp"

struct Call {
    double spot, strike, rate, volatility, years;
};

struct Payoffs {
    double sum = 0;
    double sum_of_squares = 0;
};

Payoffs simulate(int paths, const Call& call, gruppetto::Task& task) {
    const double spread = call.volatility * std::sqrt(call.years);
    const double discount = std::exp(-call.rate * call.years);
    std::mt19937_64 random(task.seed());
    std::lognormal_distribution growth(call.rate * call.years - spread * spread / 2, spread);
    Payoffs payoffs;
    for (int path = 0; path < paths; ++path) {
        const double payoff = discount * std::max(call.spot * growth(random) - call.strike, 0.0);
        payoffs.sum += payoff;
        payoffs.sum_of_squares += payoff * payoff;
        task.progress(path + 1, paths);
    }
    return payoffs;
}

double black_scholes(const Call& call) {
    const auto normal_cdf = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
    const double spread = call.volatility * std::sqrt(call.years);
    const double strike_today = call.strike * std::exp(-call.rate * call.years);
    const double d1 = std::log(call.spot / strike_today) / spread + spread / 2;
    return call.spot * normal_cdf(d1) - strike_today * normal_cdf(d1 - spread);
}

int main(int argc, char** argv) {
    constexpr auto usage = "pricing [TASKS [PATHS_PER_TASK]]";
    const int tasks = size_argument(argc, argv, 1, 32, usage);
    const int paths = size_argument(argc, argv, 2, 4'000'000, usage);
    gruppetto::Farm farm(argc, argv, {.idempotent = true});

    const Call call{.spot = 100, .strike = 100, .rate = 0.05, .volatility = 0.2, .years = 1};
    const std::vector<int> inputs(static_cast<std::size_t>(tasks), paths);
    Payoffs all;
    for (const Payoffs& part : farm.map<simulate>(inputs, call)) {
        all.sum += part.sum;
        all.sum_of_squares += part.sum_of_squares;
    }
    const double samples = static_cast<double>(tasks) * paths;
    const double price = all.sum / samples;
    const double error = std::sqrt((all.sum_of_squares / samples - price * price) / samples);
    std::printf("Monte Carlo    %.5f +- %.5f\n", price, error);
    std::printf("Black-Scholes  %.5f\n", black_scholes(call));
}
