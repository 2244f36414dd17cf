#include "learning/pareto.hpp"

#include <algorithm>

#include "survey.hpp"

namespace gruppetto::learning {
namespace {

constexpr double least_alpha = 1.05;
constexpr double most_alpha = 100;

}  // namespace

Seconds Pareto::straggler_time() const {
    return 1.5 * alpha * beta / (alpha - 1);
}

double Pareto::expected_stragglers(double tasks) const {
    return tasks * std::pow(straggler_time() / beta, -alpha);
}

Pareto fit_pareto(const Values& times) {
    if (times.size() < 2) return {};
    const Seconds beta = *std::min_element(times.begin(), times.end());
    double logs = 0;
    for (const Seconds time : times) logs += std::log(time / beta);
    return {std::clamp(static_cast<double>(times.size()) / logs, least_alpha, most_alpha), beta};
}

JobSummary::JobSummary(const JobWatch& watch)
    : done_share(std::fmin(watch.done() / watch.tasks(), 1)),
      typical_time(std::fmax(watch.typical_time(), 1e-9)),
      direct_fit(fit_pareto(values_of(watch.finished(), &Watched::age))) {
    for (std::size_t index = 0; index < feature::count; ++index) {
        const Values known =
            values_of(watch.running(), [&](const Watched& one) { return one.features[index]; });
        means[index] = mean_of(known);
        if (!known.empty()) largest[index] = *std::max_element(known.begin(), known.end());
    }
}

Values JobSummary::forecaster_input(const std::vector<Input>& inputs) const {
    Values values = normalised(inputs, means);
    for (const double value : normalised(inputs, largest)) values.push_back(value);
    const bool fitted = !std::isnan(direct_fit.alpha);
    for (const double value : fitted ? as_output(direct_fit) : Values(2)) values.push_back(value);
    values.insert(values.end(), {fitted ? 1.0 : 0.0, done_share});
    return values;
}

Values JobSummary::as_output(const Pareto& pareto) const {
    return {std::log(pareto.alpha), std::clamp(std::log(pareto.beta / typical_time), -5.0, 5.0)};
}

Pareto JobSummary::from_output(const Values& output) const {
    return {std::clamp(std::exp(output[0]), least_alpha, most_alpha),
            typical_time * std::exp(output[1])};
}

}  // namespace gruppetto::learning
