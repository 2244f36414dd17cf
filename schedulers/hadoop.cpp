// Hadoop's first speculator.
#include "speculator.hpp"

namespace gruppetto {
namespace {

class HadoopPolicy : public Speculator {
public:
    explicit HadoopPolicy(const PolicyArguments& arguments)
        : Speculator(arguments),
          gap_(arguments.number("gap", 0, 1)),
          age_(arguments.number("age", 0, 1e9)) {}

    std::vector<Wish> scan(const Survey& survey) override {
        const double mean = mean_progress(survey);
        const auto lag = [&](const Running& one) {
            return one.age >= age_ * survey.time_scale ? mean - one.progress : unknown;
        };
        return copy_those_over(survey, lag, gap_ - 1e-12, "its progress lags behind the job's");
    }

private:
    double gap_;
    Seconds age_;
};

}  // namespace

PolicyInfo hadoop_policy() {
    return {"hadoop",
            "copies a task whose progress lags behind the job's mean",
            {{"gap", "0.2", "of progress"},
             {"age", "60", "seconds before a task may be copied"},
             times_parameter},
            construct<HadoopPolicy>};
}

}  // namespace gruppetto
