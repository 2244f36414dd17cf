#include "learning/training/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/draws.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "learning/training/classifiers.hpp"
#include "learning/training/preparation.hpp"

namespace gruppetto::learning {
namespace {

constexpr std::size_t most_folds = 4;
constexpr std::size_t least_of_a_class = 3;
constexpr std::size_t most_examples = 3000;
constexpr std::size_t most_inputs = 8;
constexpr std::size_t least_for_own_model = 20;  // examples of each class on one host

using FeatureRows = std::vector<const FeatureRow*>;

std::size_t smaller_class(const FeatureRows& feature_rows) {
    const auto stragglers = static_cast<std::size_t>(
        std::count_if(feature_rows.begin(), feature_rows.end(),
                      [](const FeatureRow* one) { return one->straggler; }));
    return std::min(stragglers, feature_rows.size() - stragglers);
}

// Gives the model its inputs, and returns the balanced rows.
FeatureRows prepare(Model& model, const LabelledJobs& labelled_jobs,
                    std::vector<FeatureRow> LabelledJob::*which) {
    FeatureRows all;
    std::size_t stragglers = 0, attempts = 0;
    for (const LabelledJob* labelled_job : labelled_jobs) {
        for (const FeatureRow& one : labelled_job->*which) all.push_back(&one);
        stragglers += labelled_job->stragglers;
        attempts += labelled_job->labelled;
    }
    if (std::min(stragglers, smaller_class(all)) < least_of_a_class) {
        throw UsageError(
            fmt::format("too little data: {} among {} in the {} to train on; at least {} "
                        "stragglers and {} others must last over 0.1 s",
                        counted(stragglers, "straggler"), counted(attempts, "attempt"),
                        counted(labelled_jobs.size(), "job"), least_of_a_class, least_of_a_class));
    }
    FeatureRows drawn = balanced(all, most_examples);
    model.inputs = select_inputs(drawn, most_inputs);
    if (model.inputs.empty()) {
        throw UsageError(fmt::format(
            "too little data: no feature that {} uses was measured and varies", model.policy));
    }
    return drawn;
}

// A late flag is easy and useless. So the threshold is that of the best F1 among those that flag,
// on average, within a normal duration.
Model train_classifier(std::string_view kind, const LabelledJobs& labelled_jobs) {
    Model model{"classifier", std::string(kind)};
    const FeatureRows feature_rows = prepare(model, labelled_jobs, &LabelledJob::while_running);
    model.learned = fit_classifier(kind, examples_of(feature_rows, model.inputs));
    const Curve curve = curve_of(histories_of(labelled_jobs, *classifier_predictor(model)));
    if (!curve.empty()) model.threshold = best_within(curve, 1).threshold;
    return model;
}

Model train_forecaster(const LabelledJobs& labelled_jobs) {
    constexpr std::uint16_t width = 12;
    constexpr std::size_t sequences_per_job = 100, draws_per_job = 1500, most_draws = 12000;
    Model model{"hml"};
    prepare(model, labelled_jobs, &LabelledJob::while_running);
    std::vector<Sequence> sequences;
    Draws draws{1};
    for (const LabelledJob* labelled_job : labelled_jobs) {
        const std::vector<JobSummary>& looks = labelled_job->summaries;
        for (std::size_t count = 0; !looks.empty() && count < sequences_per_job; ++count) {
            const std::size_t last = draws.below(looks.size());
            Sequence& sequence =
                sequences.emplace_back(Sequence{{}, looks[last].as_output(labelled_job->pareto)});
            for (std::size_t look = last - std::min(last, forecaster_steps - 1); look <= last;
                 ++look)
                sequence.steps.push_back(looks[look].forecaster_input(model.inputs));
        }
    }
    model.learned = fit_network(
        {static_cast<std::uint16_t>(forecaster_inputs(model.inputs.size())), width, 2, 2},
        sequences, Loss::squared, std::min(draws_per_job * labelled_jobs.size(), most_draws));
    return model;
}

Model train_wrangler(const LabelledJobs& labelled_jobs) {
    Model model{"wrangler"};
    const FeatureRows pooled = prepare(model, labelled_jobs, &LabelledJob::at_launch);
    HostModels hosts{fit_svm(examples_of(pooled, model.inputs), true)};
    std::map<std::string, FeatureRows> by_host;
    for (const LabelledJob* labelled_job : labelled_jobs) {
        for (const FeatureRow& one : labelled_job->at_launch)
            by_host[labelled_job->job->hosts[one.host]].push_back(&one);
    }
    for (const auto& [host, own] : by_host) {
        if (smaller_class(own) >= least_for_own_model)
            hosts.own.push_back(
                {host, fit_svm(examples_of(balanced(own, most_examples / 3), model.inputs), true)});
    }
    model.learned = std::move(hosts);
    return model;
}

}  // namespace

Model train_model(const ParsedPolicy& chosen, const LabelledJobs& labelled_jobs) {
    if (chosen.policy.name == "hml") return train_forecaster(labelled_jobs);
    if (chosen.policy.name == "wrangler") return train_wrangler(labelled_jobs);
    return train_classifier(chosen.arguments.choice("kind", classifier_kinds()), labelled_jobs);
}

std::unique_ptr<Predictor> predictor_for(const ParsedPolicy& chosen, std::optional<Model> model) {
    const std::string_view name = chosen.policy.name;
    if (name == "hml") return hml_predictor(chosen.arguments, std::move(model));
    if (!model) return nurd_predictor(chosen.arguments);
    return name == "wrangler" ? wrangler_predictor(chosen.arguments, std::move(*model))
                              : classifier_predictor(std::move(*model));
}

std::vector<Fold> folds_of(const LabelledJobs& labelled_jobs) {
    if (labelled_jobs.size() < 2) {
        throw UsageError(fmt::format(
            "too little data: scores on unseen jobs need at least 2 jobs, and there is {}",
            labelled_jobs.size()));
    }
    std::map<std::string_view, std::size_t> families;
    for (const LabelledJob* labelled_job : labelled_jobs)
        families.emplace(labelled_job->job->family, families.size());
    const bool by_family = families.size() > 1;
    std::vector<Fold> folds(
        std::min(most_folds, by_family ? families.size() : labelled_jobs.size()));
    for (std::size_t index = 0; index < labelled_jobs.size(); ++index) {
        const std::size_t own =
            (by_family ? families[labelled_jobs[index]->job->family] : index) % folds.size();
        for (std::size_t fold = 0; fold < folds.size(); ++fold)
            (fold == own ? folds[fold].test : folds[fold].training).push_back(labelled_jobs[index]);
    }
    return folds;
}

ScoreHistories cross_validate(const ParsedPolicy& chosen, const LabelledJobs& labelled_jobs) {
    ScoreHistories all;
    for (const Fold& fold : folds_of(labelled_jobs)) {
        for (ScoreHistory& history :
             histories_of(fold.test, *predictor_for(chosen, train_model(chosen, fold.training))))
            all.push_back(std::move(history));
    }
    return all;
}

}  // namespace gruppetto::learning
