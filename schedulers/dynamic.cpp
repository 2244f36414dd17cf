// A threshold that follows progress, load and a deadline (Ouyang et al., 2016).
#include "speculator.hpp"

namespace gruppetto {
namespace {

class DynamicPolicy : public Speculator {
public:
    explicit DynamicPolicy(const PolicyArguments& arguments)
        : deadline_(arguments.number("deadline", 0, 1e9)) {}

    std::vector<Wish> scan(const Survey& survey) override {
        const Seconds mean = mean_of(pooled(
            survey, [](const Running& one) { return one.estimate(); },
            [](const Finished& one) { return one.duration; }));
        const double base = deadline_ > 0 ? deadline_ / mean : 1.5;
        const double busy = 1 - survey.idle / survey.workers;
        const double threshold =
            std::max(1.0, base + 0.5 * (mean_progress(survey) - 0.5) + 0.5 * (busy - 0.5));
        return copy_those_over(survey, &Running::estimate, threshold * mean,
                               "it will take far longer than the mean task");
    }

private:
    Seconds deadline_;
};

}  // namespace

PolicyInfo dynamic_policy() {
    return {"dynamic",
            "copies a task that will be long, by a threshold that rises with load",
            {{"deadline", "0", "seconds within which a task should end; 0 is none"}},
            construct<DynamicPolicy>};
}

}  // namespace gruppetto
