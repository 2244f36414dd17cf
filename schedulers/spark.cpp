// Spark's speculation, with the test of efficiency that it has had since 3.4.
#include "speculator.hpp"

namespace gruppetto {
namespace {

class SparkPolicy : public Speculator {
public:
    explicit SparkPolicy(const PolicyArguments& arguments) : Speculator(arguments) {
        const bool third = arguments.choice("version", {"3", "4"}) == "3";
        multiplier_ = arguments.text("multiplier").empty() ? (third ? 1.5 : 3)
                                                           : arguments.number("multiplier", 0, 1e9);
        quantile_ = arguments.text("quantile").empty() ? (third ? 0.75 : 0.9)
                                                       : arguments.number("quantile", 0, 1);
        efficiency_ = arguments.number("efficiency", 0, 1e9);
    }

    std::vector<Wish> scan(const Survey& survey) override {
        if (survey.tasks < 2 || survey.done < std::max(1.0, std::floor(quantile_ * survey.tasks)))
            return {};
        const Seconds median = quantile_of(values_of(survey.finished, &Finished::duration), 0.5);
        const Seconds threshold = std::max(multiplier_ * median, 0.1 * survey.time_scale);
        const double good_speed =
            efficiency_ * mean_of(values_of(survey.finished, &Finished::speed));
        const auto age_unless_efficient = [&](const Running& one) {
            return one.speed >= good_speed && one.age <= 2 * threshold ? unknown : one.age;
        };
        return copy_those_over(survey, age_unless_efficient, threshold,
                               "it is far older than the median task");
    }

private:
    double multiplier_;
    double quantile_;
    double efficiency_;
};

}  // namespace

PolicyInfo spark_policy() {
    return {"spark",
            "once most tasks are done, copies those far older than the median",
            {{"version", "4", "3 or 4: whose defaults the next two take"},
             {"multiplier", "", "times the median duration: 1.5 in version 3, and 3 in version 4"},
             {"quantile", "", "share of tasks that must be done: 0.75 or 0.9"},
             {"efficiency", "0.75",
              "share of the finished tasks' speed that spares a task, up to twice the threshold"},
             times_parameter},
            construct<SparkPolicy>};
}

}  // namespace gruppetto
