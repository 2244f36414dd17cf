#include "learning/model.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace gruppetto::learning {

Values normalised(const std::vector<Input>& inputs, const Features& features) {
    constexpr double most_deviations = 6;
    Values values;
    values.reserve(inputs.size());
    for (const Input& input : inputs) {
        const double value = (features[input.index] - input.mean) / input.deviation;
        values.push_back(std::isnan(value) ? 0
                                           : std::clamp(value, -most_deviations, most_deviations));
    }
    return values;
}

double Trees::margin(const Values& inputs) const {
    double sum = 0;
    for (const std::vector<Node>& tree : trees) {
        std::size_t at = 0;
        while (tree[at].right != 0)
            at = inputs[tree[at].input] <= tree[at].value ? at + 1 : tree[at].right;
        sum += tree[at].value;
    }
    return sum;
}

double Bayes::margin(const Values& inputs) const {
    const auto log_likelihood = [&](const Class& of) {
        double sum = std::log(of.share);
        for (std::size_t at = 0; at < inputs.size(); ++at) {
            const double gap = inputs[at] - of.means[at];
            sum -= (gap * gap / of.variances[at] + std::log(of.variances[at])) / 2;
        }
        return sum;
    };
    return log_likelihood(positive) - log_likelihood(negative);
}

const Linear& HostModels::of(std::string_view host) const {
    const auto found = std::partition_point(own.begin(), own.end(),
                                            [&](const Own& one) { return one.host < host; });
    return found != own.end() && found->host == host ? found->model : pooled;
}

double margin_of(const Learned& classifier, const Values& inputs) {
    return std::visit(
        Overloaded{[&](const Network& network) { return network.output({inputs})[0]; },
                   [](const HostModels&) { return unknown; },
                   [](const Formula&) { return unknown; },
                   [&](const auto& model) { return model.margin(inputs); }},
        classifier);
}

std::vector<std::string> classifier_kinds() {
    return {"svm", "adaboost", "ann", "bayes", "tree", "forest"};
}

}  // namespace gruppetto::learning
