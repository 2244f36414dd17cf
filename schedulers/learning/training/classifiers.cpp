#include "learning/training/classifiers.hpp"

#include "survey.hpp"

namespace gruppetto::learning {
namespace {

Bayes::Class gaussian_of(const std::vector<Example>& examples, bool positive) {
    constexpr double least_variance = 1e-3;
    Bayes::Class fitted;
    for (std::size_t at = 0; at < examples.front().inputs.size(); ++at) {
        const Values own = values_of(examples, [&](const Example& one) {
            return one.positive == positive ? one.inputs[at] : unknown;
        });
        const double mean = mean_of(own);
        fitted.means.push_back(mean);
        fitted.variances.push_back(least_variance + mean_of(values_of(own, [&](double x) {
                                       return (x - mean) * (x - mean);
                                   })));
        fitted.share = static_cast<double>(own.size()) / static_cast<double>(examples.size());
    }
    return fitted;
}

Network fit_perceptron(const std::vector<Example>& examples) {
    constexpr std::uint16_t width = 16;
    constexpr std::size_t epochs = 10, least_draws = 8000;
    std::vector<Sequence> sequences;
    sequences.reserve(examples.size());
    for (const Example& one : examples)
        sequences.push_back({{one.inputs}, {one.positive ? 1.0 : 0.0}});
    return fit_network({static_cast<std::uint16_t>(examples.front().inputs.size()), width, 0, 1},
                       sequences, Loss::logistic, std::max(epochs * examples.size(), least_draws));
}

}  // namespace

Learned fit_classifier(std::string_view kind, const std::vector<Example>& examples) {
    if (kind == "svm") return fit_svm(examples, false);
    if (kind == "adaboost") return fit_adaboost(examples);
    if (kind == "ann") return fit_perceptron(examples);
    if (kind == "bayes") return Bayes{gaussian_of(examples, false), gaussian_of(examples, true)};
    return kind == "tree" ? fit_tree(examples) : fit_forest(examples);
}

}  // namespace gruppetto::learning
