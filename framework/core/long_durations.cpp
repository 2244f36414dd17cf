#include "core/long_durations.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "base/draws.hpp"
#include "base/line_fit.hpp"
#include "base/quartiles.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t neighbours = 32;
// Where many tasks are just as long, ranks would make much of a difference of a few per cent. So
// they are taken of logarithms that are blurred by up to this much.
constexpr double blur = 0.3;
constexpr double part_of_rank_sum = 0.8;
constexpr double fewest_recent = 4;
constexpr double recent_per_variance = 24;
constexpr std::uint64_t tasks_to_tell_hardware = 8;

// The power of the size with which durations grow: 1 if sizes are exact, 0 if they say nothing.
double power_of_size(const std::vector<TimedTask>& tasks) {
    LineFit fit;
    for (const TimedTask& task : tasks) fit.add(task.log_size, task.log_seconds);
    return std::clamp(fit.slope(0, 1e-6), 0.0, 2.0);
}

// Afterwards, log_seconds is the excess over the mean of the task's neighbours.
void measure_against_neighbours(std::vector<TimedTask>& tasks) {
    std::ranges::sort(tasks, [](const TimedTask& a, const TimedTask& b) {
        return std::tie(b.log_size, a.task) < std::tie(a.log_size, b.task);
    });
    const auto power = static_cast<float>(power_of_size(tasks));
    for (TimedTask& task : tasks) task.log_seconds -= power * task.log_size;
    const std::size_t blocks = std::max<std::size_t>(tasks.size() / neighbours, 1);
    for (std::size_t block = 0; block < blocks; ++block) {
        const std::size_t first = block * tasks.size() / blocks;
        const std::size_t end = (block + 1) * tasks.size() / blocks;
        float sum = 0;
        for (std::size_t index = first; index < end; ++index) sum += tasks[index].log_seconds;
        for (std::size_t index = first; index < end; ++index)
            tasks[index].log_seconds -= sum / static_cast<float>(end - first);
    }
}

struct Mean {
    double sum = 0;
    std::uint64_t count = 0;

    void add(double value) {
        sum += value;
        ++count;
    }
    double value() const { return sum / static_cast<double>(count); }
};

// Of two middle places, the faster.
template <class Place>
double middle_excess(const std::map<Place, Mean>& places) {
    std::vector<double> negated;
    negated.reserve(places.size());
    for (const auto& [place, excess] : places) negated.push_back(-excess.value());
    return -upper_median(negated);
}

// Where a draw of this rank would lie in a normal distribution, by Tukey's approximation.
double normal_score(double rank, double all) {
    const double share = (rank + 0.5) / all;
    return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

// The sum of the ranks' normal scores, or the exact chance that all of a few draws lie so high:
// whichever is less. Each test gets a part of the chance, and the second, which is extreme when it
// matters, the lesser.
double chance_of(const std::vector<double>& ranks, double all) {
    const auto draws = static_cast<double>(ranks.size());
    if (draws >= all) return 1;
    double excess = 0;
    for (const double rank : ranks) excess += normal_score(rank, all);
    const double deviation = std::sqrt(draws * (all - draws) / (all - 1));
    const double by_sum = std::erfc(excess / deviation / std::numbers::sqrt2) / 2;
    const double as_high = all - std::floor(std::ranges::min(ranks));
    double by_lowest = 1;
    for (std::size_t drawn = 0; drawn < ranks.size(); ++drawn)
        by_lowest *= (as_high - static_cast<double>(drawn)) / (all - static_cast<double>(drawn));
    return std::min({by_sum / part_of_rank_sum, by_lowest / (1 - part_of_rank_sum), 1.0});
}

// The more that tasks differ within a place, the more of them it takes to tell a change.
template <class Place>
std::map<Place, double> recent_excesses(std::vector<TimedTask> tasks, Place TimedTask::*place_of,
                                        const std::map<Place, Mean>& excesses) {
    Mean variance;
    for (const TimedTask& task : tasks)
        variance.add(std::pow(task.log_seconds - excesses.at(task.*place_of).value(), 2));
    const auto needed =
        static_cast<std::uint64_t>(fewest_recent + recent_per_variance * variance.value());
    std::ranges::sort(tasks, std::greater{}, &TimedTask::order);
    std::map<Place, Mean> latest;
    for (const TimedTask& task : tasks) {
        if (Mean& mean = latest[task.*place_of]; mean.count < needed) mean.add(task.log_seconds);
    }
    std::map<Place, double> recent;
    for (const auto& [place, mean] : latest)
        recent[place] = mean.count < needed ? unknown : mean.value();
    return recent;
}

template <class Place>
std::map<Place, TestResult> test_places(std::vector<TimedTask> tasks, Place TimedTask::*place_of,
                                        double far) {
    std::map<Place, Mean> excesses;
    for (const TimedTask& task : tasks) excesses[task.*place_of].add(task.log_seconds);
    const double middle = middle_excess(excesses);
    std::erase_if(tasks, [&](const TimedTask& task) {
        const Mean& excess = excesses[task.*place_of];
        return excess.count >= tasks_to_tell_hardware && excess.value() < middle - std::log(far);
    });

    Mean of_all;
    std::vector<std::pair<Mean, Place>> draws;
    for (const TimedTask& task : tasks) {
        if (draws.empty() || draws.back().second != task.*place_of)
            draws.emplace_back(Mean{}, task.*place_of);
        draws.back().first.add(task.log_seconds + Draws{task.task}.between(-blur, blur));
        of_all.add(task.log_seconds);
    }
    std::ranges::stable_sort(draws, {}, [](const auto& draw) { return draw.first.value(); });
    std::map<Place, std::vector<double>> ranks;
    for (std::size_t rank = 0; rank < draws.size(); ++rank)
        ranks[draws[rank].second].push_back(static_cast<double>(rank));

    std::map<Place, double> recent = recent_excesses(std::move(tasks), place_of, excesses);
    std::map<Place, TestResult> results;
    for (const auto& [place, own_ranks] : ranks) {
        const Mean& own = excesses[place];
        const Mean others{of_all.sum - own.sum, of_all.count - own.count};
        const double usual = std::fmax(others.value(), middle);
        results[place] = {std::exp(usual - own.value()),
                          chance_of(own_ranks, static_cast<double>(draws.size())), own.count,
                          std::exp(usual - recent[place])};
    }
    return results;
}

}  // namespace

DurationTest::DurationTest(std::vector<TimedTask> tasks, double far, bool with_workers) {
    if (tasks.empty()) return;
    for (std::uint32_t order = 0; order < tasks.size(); ++order) tasks[order].order = order;
    measure_against_neighbours(tasks);
    hosts = test_places(tasks, &TimedTask::host, far);
    if (with_workers) workers = test_places(std::move(tasks), &TimedTask::worker, far);
}

}  // namespace gruppetto
