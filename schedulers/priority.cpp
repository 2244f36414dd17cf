// The queue is kept largest first, so a sample that is spread over it holds tasks of all sizes.
#include <algorithm>

#include "adaptive/forecast.hpp"
#include "learning/model.hpp"
#include "policies.hpp"

namespace gruppetto {
namespace {

class PriorityPolicy : public Policy {
public:
    explicit PriorityPolicy(const PolicyArguments& arguments) {
        if (arguments.text("model").empty()) return;
        formula_ = std::get<learning::Formula>(
            learning::load_model(arguments.text("model"), "priority").learned);
    }

    void submitted(const FarmState& /*state*/, std::vector<Work>& job,
                   Proposals& /*core*/) override {
        if (job.empty()) return;
        tasks_ = {job.front().tasks.first, 0};
        double total_size = 0;
        for (const Work& work : job) {
            tasks_.count += work.tasks.count;
            total_size += work.size * static_cast<double>(work.tasks.count);
        }
        mean_size_ = total_size / static_cast<double>(tasks_.count);
        std::stable_sort(job.begin(), job.end(), [](const Work& a, const Work& b) {
            return std::fmax(a.size, 0) > std::fmax(b.size, 0);
        });
        forecast_.submitted(job);
        speeds_.clear();
    }

    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) override {
        if (formula_) forecast_.ended(state, attempt, fact);
    }

    void tick(const FarmState& state, Proposals& /*core*/) override {
        if (!formula_ || !state.backlog.has_queued()) return;
        forecast_.update(state);
        const adaptive::StepForecast& step = forecast_.of(state.backlog.next().step);
        speeds_.assign(state.workers.all().size(), 1);
        double sum = 0;
        for (const Worker& worker : state.workers.all()) {
            if (worker.usable()) sum += speeds_[number_of(worker.id)] = step.speed(worker.id);
        }
        mean_speed_ = sum > 0 ? sum / static_cast<double>(state.workers.usable()) : 1;
    }

    void before_dispatch(const FarmState& state, Proposals& core) override {
        while (formula_ && mean_size_ > 0 && state.backlog.has_queued() &&
               !state.workers.idle().empty()) {
            const WorkerId worker = state.workers.idle().begin()->id;
            const double speed =
                number_of(worker) < speeds_.size()
                    ? learning::speed_class(speeds_[number_of(worker)], mean_speed_)
                    : 1;
            const std::deque<Work>& ranges = state.backlog.next_ranges();
            const std::size_t chosen = formula_->choose(ranges.size(), [&](std::size_t index) {
                const Work& work = ranges[index];
                const double place =
                    static_cast<double>(work.tasks.first) - static_cast<double>(tasks_.first);
                return learning::Variables{
                    work.size / mean_size_, speed,
                    learning::place_in_input(place, static_cast<double>(tasks_.count))};
            });
            if (!core.place(chosen, worker)) return;
        }
    }

private:
    std::optional<learning::Formula> formula_;
    TaskRange tasks_;
    double mean_size_ = unknown;
    adaptive::Forecast forecast_;
    std::vector<double> speeds_;  // by worker number
    double mean_speed_ = 1;
};

}  // namespace

PolicyInfo priority_policy() {
    return {"priority",
            "orders tasks of declared sizes by a learned function of size and worker class",
            {{"model", "", "a file from `gruppetto train`; without one, largest first"}},
            construct<PriorityPolicy>};
}

}  // namespace gruppetto
