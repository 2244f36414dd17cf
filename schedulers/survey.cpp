#include "survey.hpp"

#include <numeric>

namespace gruppetto {

std::vector<double> pooled(const Survey& survey, double (*of_running)(const Running&),
                           double (*of_finished)(const Finished&)) {
    std::vector<double> values = values_of(survey.running, of_running);
    const std::vector<double> more = values_of(survey.finished, of_finished);
    values.insert(values.end(), more.begin(), more.end());
    return values;
}

double mean_of(const std::vector<double>& values) {
    return values.empty() ? unknown
                          : std::accumulate(values.begin(), values.end(), 0.0) /
                                static_cast<double>(values.size());
}

double mean_progress(const Survey& survey) {
    double sum = survey.done;
    for (const Running& one : survey.running)
        sum += one.progress / static_cast<double>(one.attempts);
    return sum / survey.tasks;
}

std::vector<double> progress_rates(const Survey& survey) {
    return pooled(
        survey, [](const Running& one) { return one.rate(); },
        [](const Finished& one) { return 1 / one.duration; });
}

std::vector<double> normalised_durations(const Survey& survey) {
    return values_of(survey.finished, [](const Finished& one) { return one.duration / one.size; });
}

}  // namespace gruppetto
