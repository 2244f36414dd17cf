// The six classifiers with which HML's paper compares it. Each judges every running attempt by its
// features.
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "learning/mitigator.hpp"

namespace gruppetto {
namespace learning {
namespace {

class ClassifierPredictor : public Predictor {
public:
    explicit ClassifierPredictor(Model model) : model_(std::move(model)) {}

    Values scores(const JobWatch& watch) override {
        Values all;
        all.reserve(watch.running().size());
        for (const Watched& one : watch.running())
            all.push_back(margin_of(model_.learned, normalised(model_.inputs, one.features)) -
                          model_.threshold);
        return all;
    }

private:
    Model model_;
};

std::unique_ptr<Policy> make_classifier_policy(const PolicyArguments& arguments) {
    const bool copies = arguments.choice("action", {"copy", "rerun"}) == "copy";
    const std::string_view kind =
        arguments.text("kind").empty() ? "" : arguments.choice("kind", classifier_kinds());
    Model model = load_model(arguments.text("model"), "classifier");
    if (!kind.empty() && kind != model.kind) {
        throw UsageError(fmt::format("model {} was trained for kind={}, not for kind={}",
                                     printable(arguments.text("model"), 4096),
                                     printable(model.kind), kind));
    }
    return std::make_unique<Mitigator>(
        classifier_predictor(std::move(model)),
        Mitigator::Plan{copies ? Action::copy : Action::rerun, "it is classed as a straggler"});
}

}  // namespace

std::unique_ptr<Predictor> classifier_predictor(Model model) {
    return std::make_unique<ClassifierPredictor>(std::move(model));
}

}  // namespace learning

PolicyInfo classifier_policy() {
    return {"classifier",
            "a second attempt for tasks that a trained classifier marks as stragglers",
            {learning::model_parameter,
             {"kind", "", "svm, adaboost, ann, bayes, tree or forest; by default the model's"},
             {"action", "copy", "copy races the two attempts; rerun cancels the first"}},
            learning::make_classifier_policy,
            true};
}

}  // namespace gruppetto
