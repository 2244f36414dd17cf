#include "simulate_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "record/energy.hpp"
#include "sim/statistics.hpp"

namespace gruppetto {
namespace {

using sim::Estimate;
using sim::Figures;

struct NamedFigure {
    const char* key;
    double Figures::*field;
};

constexpr std::array counts{NamedFigure{"succeeded", &Figures::succeeded},
                            NamedFigure{"unfinished", &Figures::unfinished},
                            NamedFigure{"workers_lost", &Figures::workers_lost},
                            NamedFigure{"copies", &Figures::copies},
                            NamedFigure{"copies_won", &Figures::copies_won},
                            NamedFigure{"reruns", &Figures::reruns},
                            NamedFigure{"moves", &Figures::moves}};
constexpr std::array measures{NamedFigure{"makespan_seconds", &Figures::makespan},
                              NamedFigure{"bound_seconds", &Figures::bound},
                              NamedFigure{"wasted_seconds", &Figures::wasted_seconds},
                              NamedFigure{"energy_joules", &Figures::energy_joules},
                              NamedFigure{"precision", &Figures::precision},
                              NamedFigure{"recall", &Figures::recall},
                              NamedFigure{"f1", &Figures::f1},
                              NamedFigure{"detection_latency", &Figures::latency},
                              NamedFigure{"undetected_time", &Figures::undetected_time},
                              NamedFigure{"fake_positives", &Figures::fake_positives}};

Estimate over_seeds(const PolicyRuns& runs, double Figures::*field) {
    std::vector<double> values;
    values.reserve(runs.by_seed.size());
    for (const Figures& figures : runs.by_seed) values.push_back(figures.*field);
    return sim::estimate_of(values);
}

// Paired by seed, which takes the luck of the draw out of the interval.
Estimate makespan_change(const PolicyRuns& runs, const PolicyRuns& baseline) {
    std::vector<double> changes;
    for (std::size_t seed = 0; seed < runs.by_seed.size(); ++seed) {
        const Figures& own = runs.by_seed[seed];
        const Figures& other = baseline.by_seed[seed];
        if (own.unfinished + other.unfinished == 0)
            changes.push_back(own.makespan / other.makespan - 1);
    }
    return sim::estimate_of(changes);
}

const char* reading_of(sim::Slowness slowness) {
    return slowness == sim::Slowness::task ? "task" : "attempt";
}

nlohmann::ordered_json policy_json(const Comparison& comparison, const PolicyRuns& runs) {
    std::set<std::uint32_t> flagged;
    std::set<std::string> flagged_hosts;
    for (const Figures& figures : runs.by_seed) {
        flagged.insert(figures.flagged_workers.begin(), figures.flagged_workers.end());
        flagged_hosts.insert(figures.flagged_hosts.begin(), figures.flagged_hosts.end());
    }
    nlohmann::ordered_json json{{"job", comparison.job},
                                {"policy", runs.policy},
                                {"slowness", reading_of(comparison.slowness)},
                                {"tasks", comparison.tasks},
                                {"failed", 0},
                                {"workers", comparison.workers},
                                {"flagged_workers", flagged},
                                {"flagged_hosts", flagged_hosts},
                                {"energy_source", name_of(EnergySource::model)}};
    nlohmann::ordered_json intervals;
    const auto add = [&](const char* key, Estimate value) {
        json[key] = value.mean;  // null unless it is finite
        intervals[key] = nullptr;
        if (std::isfinite(value.margin)) {
            intervals[key] = {value.mean - value.margin, value.mean + value.margin};
        }
    };
    for (const auto& [key, field] : counts) {
        const Estimate count = over_seeds(runs, field);
        add(key, count);
        if (count.mean == std::floor(count.mean)) json[key] = std::llround(count.mean);
    }
    for (const auto& [key, field] : measures) add(key, over_seeds(runs, field));
    add("makespan_change", makespan_change(runs, comparison.policies.front()));
    if (runs.by_seed.size() > 1) json["intervals"] = intervals;
    return json;
}

// Three figures or more, and no exponent.
int decimals_for(double value) {
    if (!(value > 0) || value >= 100) return 0;
    return std::min(6, 2 - static_cast<int>(std::floor(std::log10(value))));
}

std::string fixed_point(double value, int decimals) {
    return std::isfinite(value) ? fmt::format("{:.{}f}", value, decimals) : "-";
}

std::string with_margin(const std::string& mean, double margin, int decimals) {
    return std::isfinite(margin) ? mean + " +-" + fixed_point(margin, decimals) : mean;
}

using TableRow = std::vector<std::string>;

TableRow policy_row(const PolicyRuns& runs, const PolicyRuns& baseline) {
    const auto mean = [&](double Figures::*field) { return over_seeds(runs, field).mean; };
    const auto count = [&](double Figures::*field) {
        return fixed_point(mean(field), runs.by_seed.size() > 1 ? 1 : 0);
    };
    const auto share = [&](double Figures::*field) { return fixed_point(mean(field), 2); };
    const Estimate makespan = over_seeds(runs, &Figures::makespan);
    const int decimals = decimals_for(makespan.mean);
    const Estimate change = makespan_change(runs, baseline);
    const Seconds wasted = mean(&Figures::wasted_seconds);
    return {printable(runs.policy),
            with_margin(fixed_point(makespan.mean, decimals), makespan.margin, decimals),
            fixed_point(mean(&Figures::bound), decimals),
            &runs == &baseline || std::isnan(change.mean)
                ? "-"
                : with_margin(fmt::format("{:+.1f}", 100 * change.mean), 100 * change.margin, 1),
            fixed_point(wasted, decimals_for(wasted)),
            format_energy(mean(&Figures::energy_joules)),
            count(&Figures::copies),
            count(&Figures::copies_won),
            count(&Figures::reruns),
            count(&Figures::moves),
            share(&Figures::precision),
            share(&Figures::recall),
            share(&Figures::latency),
            share(&Figures::undetected_time),
            share(&Figures::fake_positives)};
}

std::string aligned(const std::vector<TableRow>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const TableRow& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (const TableRow& row : rows) {
        text += fmt::format("{:<{}}", row[0], widths[0]);
        for (std::size_t column = 1; column < row.size(); ++column) {
            text += fmt::format("  {:>{}}", row[column], widths[column]);
        }
        text += '\n';
    }
    return text;
}

}  // namespace

std::string comparison_table(const Comparison& comparison) {
    std::string text = fmt::format(
        "{}: {} on {}, --slowness {}, {}, reports every {}\n", printable(comparison.job),
        counted(comparison.tasks, "task"), counted(comparison.workers, "worker"),
        reading_of(comparison.slowness), counted(comparison.policies[0].by_seed.size(), "seed"),
        format_duration(comparison.report_period));
    std::vector<TableRow> rows{{"policy", "makespan s", "bound s", "change %", "wasted s",
                                "model energy", "copies", "won", "reruns", "moves", "precision",
                                "recall", "latency", "undetected", "fake"}};
    std::string notes;
    for (const PolicyRuns& runs : comparison.policies) {
        rows.push_back(policy_row(runs, comparison.policies.front()));
        const double unfinished = over_seeds(runs, &Figures::unfinished).mean;
        if (unfinished > 0) {
            notes +=
                fmt::format("{} left {:g} of the tasks unfinished\n", rows.back()[0], unfinished);
        }
    }
    if (comparison.left_out > 0) {
        notes += fmt::format("left out: {} with no recorded success\n",
                             counted(comparison.left_out, "task"));
    }
    return text + aligned(rows) + notes;
}

std::string comparisons_json(const std::vector<Comparison>& comparisons) {
    auto list = nlohmann::ordered_json::array();
    for (const Comparison& comparison : comparisons) {
        for (const PolicyRuns& runs : comparison.policies)
            list.push_back(policy_json(comparison, runs));
    }
    return list.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace gruppetto
