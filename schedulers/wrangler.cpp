// Wrangler (Yadwadkar et al., 2014) keeps tasks from a worker while a new one would straggle there.
// They go elsewhere meanwhile. It makes no copies.
#include <fmt/format.h>

#include "learning/predicting_policy.hpp"

namespace gruppetto {
namespace learning {
namespace {

class WranglerPredictor : public Predictor {
public:
    WranglerPredictor(double confidence, Model model)
        : least_margin_(std::log(confidence / (1 - confidence))), model_(std::move(model)) {}

    Values scores(const JobWatch& /*watch*/) override { return {}; }

    double score_at_launch(const JobWatch& watch, const AttemptView& attempt) override {
        const Linear& model = std::get<HostModels>(model_.learned).of(attempt.place.host);
        return model.margin(normalised(model_.inputs, watch.before_launch(attempt.place))) -
               least_margin_;
    }

private:
    double least_margin_;
    Model model_;
};

class WranglerPolicy : public PredictingPolicy {
public:
    explicit WranglerPolicy(const PolicyArguments& arguments)
        : PredictingPolicy(
              wrangler_predictor(arguments, load_model(arguments.text("model"), "wrangler"))),
          delay_(arguments.number("delay", 0, 1e6)) {}

    void before_dispatch(const FarmState& state, Proposals& core) override {
        const auto& idle = state.workers.idle();
        std::uint64_t cleared = 0;
        for (auto next = idle.begin();
             next != idle.end() && cleared < state.backlog.queued_tasks();) {
            const WorkerId worker = next++->id;
            // A worker whose delay is over gets a task in any case, so that the queue cannot
            // starve.
            if (delayed_.erase(worker) > 0 || !is_risky(state, worker)) {
                ++cleared;
                continue;
            }
            const Seconds task = std::fmax(state.typical_seconds(state.backlog.next()),
                                           10 * state.settings.timing.heartbeat_period);
            if (core.exclude(worker, state.now + delay_ * task, "a task would straggle there"))
                delayed_.insert(worker);
        }
    }

private:
    bool is_risky(const FarmState& state, WorkerId worker) const {
        return predictor_->score_at_launch(watch_, {.place = place_of(state, worker)}) > 0;
    }

    void looked(const FarmState& state, Proposals& core) override {
        std::erase_if(delayed_, [&](WorkerId worker) {
            if (is_risky(state, worker)) return false;
            core.readmit(worker, "a task would no longer straggle there");
            return true;
        });
    }

    double delay_;
    std::set<WorkerId> delayed_;
};

}  // namespace

std::unique_ptr<Predictor> wrangler_predictor(const PolicyArguments& arguments, Model model) {
    return std::make_unique<WranglerPredictor>(arguments.number("confidence", 0.01, 0.99),
                                               std::move(model));
}

}  // namespace learning

PolicyInfo wrangler_policy() {
    return {"wrangler",
            "keeps tasks from workers where a trained model expects them to straggle",
            {learning::model_parameter,
             {"confidence", "0.7", "above which a placement is put off"},
             {"delay", "1", "typical tasks after which the worker gets one all the same"}},
            construct<learning::WranglerPolicy>,
            true};
}

}  // namespace gruppetto
