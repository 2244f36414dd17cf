// Normalised duration (Kazi and Chaudhari), used while tasks run.
#include "speculator.hpp"

namespace gruppetto {
namespace {

class DurationPolicy : public Speculator {
public:
    explicit DurationPolicy(const PolicyArguments& arguments)
        : factor_(arguments.number("factor", 1, 1e9)) {}

    std::vector<Wish> scan(const Survey& survey) override {
        return copy_those_over(
            survey, [](const Running& one) { return one.age / one.size; },
            factor_ * quantile_of(normalised_durations(survey), 0.5), "it is old for its size");
    }

private:
    double factor_;
};

}  // namespace

PolicyInfo duration_policy() {
    return {"duration",
            "copies a task that is old for its size",
            {{"factor", "1.3", "times the finished tasks' median age for a unit of size"}},
            construct<DurationPolicy>};
}

}  // namespace gruppetto
