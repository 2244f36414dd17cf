// Hedged requests (Dean and Barroso, 2013).
#include "speculator.hpp"

namespace gruppetto {
namespace {

class HedgePolicy : public Speculator {
public:
    explicit HedgePolicy(const PolicyArguments& arguments)
        : quantile_(arguments.number("quantile", 0, 1)) {}

    std::vector<Wish> scan(const Survey& survey) override {
        const Seconds fence =
            quantile_of(values_of(survey.finished, &Finished::duration), quantile_);
        return copy_those_over(survey, &Running::age, fence,
                               "it is older than most finished tasks");
    }

private:
    double quantile_;
};

}  // namespace

PolicyInfo hedge_policy() {
    return {"hedge",
            "copies a task that is older than nearly all finished ones",
            {{"quantile", "0.95", "of the finished tasks' durations"}},
            construct<HedgePolicy>};
}

}  // namespace gruppetto
