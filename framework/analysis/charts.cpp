#include "analysis/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/svg.hpp"
#include "base/text.hpp"
#include "core/baselines.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t time_steps = 150;
constexpr double half_width = 510;
constexpr double chart_height = 170;

Axis time_axis(const RunView& run) {
    return {0, std::max(run.history.last_time(), 1e-3), Axis::Unit::seconds};
}

// The workers' latest readings at each step of time. Without a measure, those of their probes.
class SpeedSeries {
public:
    SpeedSeries(const RunView& run, Measure measure) {
        constexpr std::size_t most_followed = 8;
        for (const auto& [id, worker] : run.summary.workers) {
            if (!worker.flags.empty() && flagged.size() < most_followed) flagged[id];
        }
        const Seconds step = time_axis(run).high / time_steps;
        Seconds now = step;
        const auto take = [&](Seconds time, WorkerId worker, double reading) {
            for (; now < time; now += step) note(now);
            if (reading < 1e30) latest_[worker] = reading;
        };
        if (measure == Measure::none) {
            run.history.replay_only<ProbeSample>([&](const ProbeSample& sample) {
                take(sample.time, sample.worker, sample.probe.cpu_score() / 1e6);
            });
        } else {
            run.history.replay_only<Sample>([&](const Sample& sample) {
                take(sample.time, sample.worker,
                     sample.speed.measure == measure ? sample.speed.im : unknown);
            });
        }
        take(time_axis(run).high, {}, unknown);
        note(now);
    }

    std::vector<Point> q1;
    std::vector<Point> median;
    std::vector<Point> q3;
    std::vector<Point> low_fence;
    std::vector<Point> high_fence;
    std::map<WorkerId, std::vector<Point>> flagged;
    double top = 0;

private:
    void note(Seconds time) {
        std::vector<double> values;
        values.reserve(latest_.size());
        for (const auto& [worker, im] : latest_) values.push_back(im);
        const Quartiles quartiles = quartiles_of(std::move(values));
        const OutlierSettings rule;
        q1.push_back({time, quartiles.q1});
        median.push_back({time, quartiles.median});
        q3.push_back({time, quartiles.q3});
        low_fence.push_back({time, quartiles.low_fence(rule.k, rule.margin)});
        high_fence.push_back({time, quartiles.high_fence(rule.k, rule.margin)});
        top = std::fmax(top, high_fence.back().y);
        for (auto& [worker, points] : flagged)
            points.push_back({time, latest_.contains(worker) ? latest_[worker] : unknown});
    }

    std::map<WorkerId, double> latest_;
};

}  // namespace

std::string legend(std::initializer_list<std::pair<std::string_view, std::string_view>> entries) {
    std::string html = "<p class=legend>";
    for (const auto& [look, meaning] : entries)
        html += fmt::format("<span><i class={}></i>{}</span>", look, meaning);
    return html + "</p>";
}

std::string speed_chart(const RunView& run) {
    const auto& workers = run.summary.workers;
    const bool has_points = std::any_of(workers.begin(), workers.end(), [](const auto& worker) {
        return worker.second.speed.measure == Measure::points;
    });
    const bool is_probed = std::ranges::any_of(
        workers, [](const auto& worker) { return worker.second.probe.has_value(); });
    const bool is_denied_cpu = std::ranges::any_of(workers, [](const auto& worker) {
        const FlagSpan* const flag = worker.second.main_flag();
        return flag != nullptr && flag->rests_on(Grounds::cpu_share);
    });
    Measure measure = is_probed && !is_denied_cpu ? Measure::none : Measure::cpu_share;
    if (has_points) measure = Measure::points;
    const SpeedSeries series(run, measure);
    if (!(series.top > 0))
        return "<p class=note>No task ran for long enough to give a reading.</p>";
    Plot plot("The workers' speeds over time", half_width, chart_height, time_axis(run),
              {0, 1.08 * series.top});
    plot.band(series.q1, series.q3, "spread");
    // The rule does not judge a plain share of a CPU, as a task may wait for its input.
    if (measure != Measure::cpu_share) {
        plot.line(series.low_fence, "fence");
        plot.line(series.high_fence, "fence");
    }
    plot.line(series.median, "median");
    for (const auto& [worker, points] : series.flagged)
        plot.line(points, "slow", fmt::format("worker {}", number_of(worker)));
    for (const auto& [worker, points] : series.flagged) {
        const Decision& flag = workers.at(worker).main_flag()->flag;
        const auto then = std::ranges::lower_bound(points, flag.time, {}, &Point::x);
        plot.mark({flag.time, then == points.end() ? 0 : std::fmax(then->y, 0)}, "flag",
                  run.describe(flag));
    }
    constexpr std::array medians{"median probe, million steps/s", "median Im, points/s",
                                 "median share of a CPU"};
    if (measure == Measure::cpu_share)
        return plot.finish() + legend({{"median", medians.at(index_of(measure))},
                                       {"spread", "quartiles"},
                                       {"slow", "flagged workers"}});
    return plot.finish() + legend({{"median", medians.at(index_of(measure))},
                                   {"spread", "quartiles"},
                                   {"fence", "fences"},
                                   {"slow", "flagged workers"}});
}

std::string task_times_chart(const RunView& run) {
    constexpr std::size_t bins = 40;
    constexpr Seconds shortest = 1e-8;
    std::map<TaskNumber, Seconds> before_moves;
    std::vector<std::pair<Seconds, std::uint64_t>> times;
    for (const AttemptView& attempt : run.attempts) {
        if (attempt.outcome == Outcome::saved)
            before_moves[attempt.tasks.first] += attempt.seconds();
        if (attempt.outcome != Outcome::succeeded) continue;
        const auto earlier = before_moves.find(attempt.tasks.first);
        times.emplace_back(
            std::max(attempt.seconds_each() + (earlier == before_moves.end() ? 0 : earlier->second),
                     shortest),
            attempt.tasks.count);
    }
    if (times.empty()) return "<p class=note>No task has succeeded.</p>";
    const auto [least, most] = std::minmax_element(times.begin(), times.end());
    const bool wide = most->first > 30 * least->first;
    const Axis across{wide ? least->first / 1.1 : 0, 1.1 * most->first, Axis::Unit::seconds, wide};
    std::array<std::uint64_t, bins> counts{};
    for (const auto& [seconds, tasks] : times)
        counts.at(std::min(static_cast<std::size_t>(across.place_of(seconds) * bins), bins - 1)) +=
            tasks;

    const auto tallest = static_cast<double>(*std::max_element(counts.begin(), counts.end()));
    const Axis up{tallest > 200 ? 0.5 : 0, std::max(1.1 * tallest, 5.0), Axis::Unit::plain,
                  tallest > 200};
    Plot plot("How many tasks took how long", half_width, chart_height, across, up);
    const auto edge = [&](std::size_t bin) {
        const double place = static_cast<double>(bin) / bins;
        return wide ? across.low * std::pow(across.high / across.low, place) : place * across.high;
    };
    for (std::size_t bin = 0; bin < bins; ++bin) {
        if (counts.at(bin) == 0) continue;
        plot.box({edge(bin), up.low}, {edge(bin + 1), static_cast<double>(counts.at(bin))}, "done",
                 fmt::format("{} of {:.3g} to {:.3g} s", counted(counts.at(bin), "task"), edge(bin),
                             edge(bin + 1)));
    }
    return plot.finish() + legend({{"done", "tasks that succeeded, by the time they took"}});
}

std::string power_chart(const RunView& run) {
    const Axis across = time_axis(run);
    const Seconds step = across.high / time_steps;
    std::array<double, time_steps> joules{};
    EnergyLedger(run.history)
        .each_interval([&](const std::string& /*host*/, const EnergyInterval& interval) {
            for (auto index = static_cast<std::size_t>(interval.start / step); index < time_steps;
                 ++index) {
                const Seconds from = step * static_cast<double>(index);
                if (from >= interval.end) break;
                joules.at(index) +=
                    interval.joules *
                    (std::min(from + step, interval.end) - std::max(from, interval.start)) /
                    (interval.end - interval.start);
            }
        });
    std::vector<Point> watts;
    for (std::size_t index = 0; index < time_steps; ++index) {
        for (const std::size_t edge : {index, index + 1})
            watts.push_back({step * static_cast<double>(edge), joules.at(index) / step});
    }
    Plot plot("The hosts' power over time", half_width, chart_height, across,
              {0, 1.15 * *std::max_element(joules.begin(), joules.end()) / step});
    plot.band({{0, 0}, {across.high, 0}}, watts, "spread");
    plot.line(watts, "median");
    return plot.finish() + legend({{"median", "watts of all hosts: " +
                                                  describe_sources(run.summary.energy_sources)}});
}

}  // namespace gruppetto
