#include "master/jobs/path_lengths.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gruppetto {
namespace {

constexpr double notable_change = 1.5;
constexpr double filler_share =
    0.05;  // of the run's length, by which a short task may delay its end
constexpr std::uint64_t small_graph = 20'000;
constexpr std::uint64_t tasks_per_ending = 16;  // that an update of a large graph may cost
constexpr Seconds shortest_task = 1e-3;         // so that a longer chain always goes first

}  // namespace

PathLengths::PathLengths(const TaskTable& table) : table_(table), steps_(table.steps().size()) {
    widths_differ_ = std::ranges::any_of(table.shapes(), [&](const auto& shape) {
        return shape.first.all_cpus() != table.shapes().begin()->first.all_cpus();
    });
    std::vector<std::pair<double, double>> sizes(steps_.size());  // their sum and their number
    for (Position position = 0; position < table.count(); ++position) {
        if (std::isnan(table.size_of(position))) continue;
        auto& [sum, count] = sizes[index_of(table.step_of(position))];
        sum += table.size_of(position);
        ++count;
    }
    for (std::size_t step = 0; step < steps_.size(); ++step)
        steps_[step].mean_size = sizes[step].first / sizes[step].second;
}

void PathLengths::take_history(const std::vector<double>& seconds) {
    history_.assign(seconds.begin(), seconds.end());
}

Seconds PathLengths::own_seconds_of(Position position) const {
    const Seconds declared = table_.time_of(position);
    return std::isnan(declared) && !history_.empty() ? history_[position] : declared;
}

double PathLengths::units_of(Position position) const {
    const double units =
        table_.size_of(position) / steps_[index_of(table_.step_of(position))].mean_size;
    return std::isnan(units) ? 1 : units;
}

void PathLengths::expect(Position position, Seconds seconds) {
    Step& step = steps_[index_of(table_.step_of(position))];
    const Seconds own = own_seconds_of(position);
    step.needs_pace = step.needs_pace || std::isnan(own);
    if (std::isnan(seconds)) seconds = own;
    if (std::isnan(seconds)) return;
    step.seconds += seconds;
    step.units += units_of(position);
}

void PathLengths::learn(Position position, Seconds seconds) {
    Step& step = steps_[index_of(table_.step_of(position))];
    ++learned_since_update_;
    if (!step.needs_pace) return;
    if (!std::exchange(step.is_measured, true)) step.seconds = step.units = 0;
    step.seconds += std::max(seconds, shortest_task);
    step.units += units_of(position);
    const double change = step.seconds / step.units / step.pace;
    has_news_ = has_news_ || !(change < notable_change && change > 1 / notable_change);
}

Seconds PathLengths::expected_seconds_of(Position position) const {
    const Seconds own = own_seconds_of(position);
    return std::isnan(own) ? units_of(position) * steps_[index_of(table_.step_of(position))].pace
                           : own;
}

double PathLengths::size_of(Position position) const {
    if (!history_.empty() || std::isnan(steps_[index_of(table_.step_of(position))].mean_size))
        return std::max(own_seconds_of(position), shortest_task);
    return table_.size_of(position);
}

Seconds PathLengths::seconds_of(Position position) const {
    const Seconds expected = expected_seconds_of(position);
    return std::max(std::isnan(expected) ? units_of(position) * usual_seconds_ : expected,
                    shortest_task);
}

Seconds PathLengths::cpu_seconds_of(Position position) const {
    return seconds_of(position) *
           (table_.has_shapes() ? table_.terms_of(position)->shape.all_cpus() : 1);
}

float PathLengths::path_after(Position position) const {
    if (table_.dependencies().joins_after(position).empty()) return 0;
    return std::max(paths_[position] - static_cast<float>(seconds_of(position)),
                    static_cast<float>(shortest_task));
}

float PathLengths::urgency_of(Position position) const {
    const bool fills_gaps =
        paths_[position] < longest_filler_ && table_.dependencies().joins_after(position).empty();
    return fills_gaps ? 0 : paths_[position];
}

void PathLengths::update() {
    has_news_ = false;
    learned_since_update_ = 0;
    Seconds sum = 0;
    double known = 0;
    for (Step& step : steps_) {
        step.pace = step.seconds / step.units;
        if (std::isnan(step.pace)) continue;
        sum += step.pace;
        ++known;
    }
    knows_every_step_ = std::ranges::none_of(
        steps_, [](const Step& step) { return step.needs_pace && std::isnan(step.pace); });
    if (known > 0) usual_seconds_ = sum / known;

    paths_.resize(table_.count());
    Seconds cpu_seconds = 0;
    for (Position position = 0; position < table_.count(); ++position) {
        paths_[position] = static_cast<float>(seconds_of(position));
        cpu_seconds += cpu_seconds_of(position);
    }
    longest_filler_ = widths_differ_ && cpus_ > 0 ? filler_share * cpu_seconds / cpus_ : 0;
    const Dependencies& dependencies = table_.dependencies();
    std::vector<float> after_join(dependencies.joins());
    const std::vector<Position>& order = dependencies.order();
    for (auto task = order.rbegin(); task != order.rend(); ++task) {
        const Position position = *task;
        float longest = 0;
        for (const JoinId join : dependencies.joins_after(position))
            longest = std::max(longest, after_join[index_of(join)]);
        paths_[position] += longest;
        if (const JoinId join = dependencies.join_before(position); join != JoinId::none)
            after_join[index_of(join)] = std::max(after_join[index_of(join)], paths_[position]);
    }
}

bool PathLengths::update_if_due(std::uint64_t cpus) {
    const bool has_grown = widths_differ_ && static_cast<double>(cpus) > notable_change * cpus_;
    if (!has_grown &&
        (!has_news_ || table_.count() > small_graph + tasks_per_ending * learned_since_update_))
        return false;
    cpus_ = static_cast<double>(cpus);
    update();
    return true;
}

}  // namespace gruppetto
