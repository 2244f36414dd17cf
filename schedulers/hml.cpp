// HML (Dusane et al.), with the loop of START (Tuli et al., 2021): once only as many tasks are left
// as the job should have stragglers, they are the stragglers.
#include <fmt/format.h>

#include <utility>

#include "base/text.hpp"
#include "learning/mitigator.hpp"
#include "learning/pareto.hpp"

namespace gruppetto {
namespace learning {
namespace {

class HmlPredictor : public Predictor {
public:
    HmlPredictor(double wait, std::optional<Model> model) : wait_(wait), model_(std::move(model)) {}

    void begin_job(bool /*in_place*/) override {
        steps_.clear();
        earlier_.clear();
    }

    Values scores(const JobWatch& watch) override {
        const double left = std::max(watch.tasks() - watch.done(), 1.0);
        const double score =
            std::log(forecast(JobSummary(watch)).expected_stragglers(watch.tasks()) / left);
        // A task is flagged only if the score was high both now and one waiting time ago. That time
        // is the paper's Mt.
        const Seconds since = watch.now() - wait_ * watch.typical_time();
        earlier_.emplace_back(watch.now(), score);
        while (earlier_.size() > 1 && earlier_[1].first <= since) earlier_.pop_front();
        const auto [time, then] = earlier_.front();
        Values all(watch.running().size(), time <= since ? std::min(then, score) : unknown);
        return all;
    }

private:
    Pareto forecast(const JobSummary& summary) {
        if (!model_) return summary.direct_fit;
        if (steps_.size() == forecaster_steps) steps_.erase(steps_.begin());
        steps_.push_back(summary.forecaster_input(model_->inputs));
        return summary.from_output(std::get<Network>(model_->learned).output(steps_));
    }

    double wait_;
    std::optional<Model> model_;
    std::vector<Values> steps_;
    std::deque<std::pair<Seconds, double>> earlier_;
};

std::optional<Model> hml_model(const PolicyArguments& arguments) {
    if (arguments.text("model").empty()) return std::nullopt;
    return load_model(arguments.text("model"), "hml");
}

class HmlPolicy : public Mitigator {
public:
    explicit HmlPolicy(const PolicyArguments& arguments)
        : Mitigator(hml_predictor(arguments, hml_model(arguments)),
                    {.reason = "it is among the job's expected stragglers"}),
          deadline_(arguments.choice("deadline", {"auto", "yes", "no"})) {}

private:
    void job_begun() override {
        Mitigator::job_begun();
        alerted_ = false;
    }

    void flagged(const FarmState& state, Proposals& core) override {
        const bool has_deadline =
            deadline_ == "auto" ? state.deadline != never : deadline_ == "yes";
        plan_.action = has_deadline ? Action::copy : Action::rerun;
        if (std::exchange(alerted_, true)) return;
        core.alert(state.attempts[flags_.front().attempt],
                   fmt::format("the job still waits for {}",
                               counted(flags_.size(), "expected straggler")));
    }

    std::string deadline_;
    bool alerted_ = false;
};

}  // namespace

std::unique_ptr<Predictor> hml_predictor(const PolicyArguments& arguments,
                                         std::optional<Model> model) {
    return std::make_unique<HmlPredictor>(arguments.number("wait", 0, 1e6), std::move(model));
}

}  // namespace learning

PolicyInfo hml_policy() {
    return {
        "hml",
        "forecasts how many tasks will straggle, and acts once only so many are left",
        {{"model", "", "a file from `gruppetto train`; without one, a fit to the finished tasks"},
         {"wait", "0.1", "typical tasks from that moment to the alert and the action"},
         {"deadline", "auto", "yes copies and no reruns; auto copies in a run with a time limit"}},
        construct<learning::HmlPolicy>};
}

}  // namespace gruppetto
