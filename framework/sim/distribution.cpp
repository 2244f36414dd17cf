// Jobs whose task durations are drawn from a distribution.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/draws.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {
namespace {

std::function<Seconds(Draws&)> parse_distribution(std::string_view text) {
    const auto parts = split(text, ':');
    const auto is = [&](std::string_view name, std::size_t parameters) {
        return parts[0] == name && parts.size() == parameters + 1;
    };
    const auto time_at = [&](std::size_t index) {
        const Seconds time = index < parts.size() ? parse_duration(parts[index]).value_or(0) : 0;
        return time > 0 && time <= longest_task ? time : unknown;
    };
    const Seconds first = time_at(1);
    const double last = parse_number(parts.back()).value_or(unknown);
    if (first > 0) {
        if (is("constant", 1)) return [=](Draws&) { return first; };
        if (is("lognormal", 2) && last >= 0) {
            return [=](Draws& draws) { return first * std::exp(last * draws.normal()); };
        }
        if (is("pareto", 2) && last > 0) {
            return [=](Draws& draws) { return first * std::exp(draws.exponential() / last); };
        }
        const Seconds second = time_at(2);
        if (is("bimodal", 3) && second > 0 && last >= 0 && last <= 1) {
            return [=](Draws& draws) { return draws.chance(last) ? second : first; };
        }
    }
    throw UsageError(
        fmt::format("--durations takes constant:T, lognormal:MEDIAN:SIGMA, pareto:LEAST:ALPHA or "
                    "bimodal:SHORT:LONG:SHARE, with times above 0 and SHARE from 0 to 1, not '{}'",
                    printable(text)));
}

}  // namespace

Job draw_job(std::string_view distribution, std::uint64_t tasks, std::uint64_t seed) {
    const auto draw = parse_distribution(distribution);
    Job job{.name = std::string(distribution), .drawn = true};
    job.tasks.reserve(tasks);
    for (TaskNumber task = 1; task <= tasks; ++task) {
        Draws draws{seed, draws_for::duration, task};
        job.tasks.push_back({std::min(draw(draws), longest_task)});
    }
    return job;
}

}  // namespace gruppetto::sim
