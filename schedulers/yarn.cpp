// YARN's DefaultSpeculator.
#include "speculator.hpp"

namespace gruppetto {
namespace {

class YarnPolicy : public Speculator {
public:
    explicit YarnPolicy(const PolicyArguments& arguments)
        : Speculator(arguments),
          scan_every_(arguments.number("scan", 0, 1e9)),
          rest_(arguments.number("rest", 0, 1e9)) {}

    std::vector<Wish> scan(const Survey& survey) override {
        if (survey.now < next_scan_) return {};
        next_scan_ = survey.now + scan_every_ * survey.time_scale;
        if (survey.queued > 0 || survey.done < std::max(1.0, 0.05 * survey.tasks)) return {};

        const Seconds fresh = mean_of(values_of(survey.finished, &Finished::duration));
        const auto gain = [&](const Running& one) {
            const Seconds age = one.age + one.silence;
            const Seconds estimated_at = one.silence > 9 * survey.time_scale ? age : one.age;
            return estimated_at / std::max(one.progress, 0.0001) - age - fresh;
        };
        std::vector<Wish> wishes =
            copy_those_over(survey, gain, 0, "a fresh attempt would end sooner");
        const double cap =
            std::max({10.0, 0.01 * survey.tasks, 0.1 * static_cast<double>(survey.running.size())});
        cap_copies(wishes, survey, std::min(cap, survey.copies + 1));
        return wishes;
    }

private:
    void granted(const Survey& survey, const Wish& /*wish*/, Proposals& /*core*/) override {
        next_scan_ = survey.now + rest_ * survey.time_scale;
    }

    Seconds scan_every_;
    Seconds rest_;
    Seconds next_scan_ = 0;
};

}  // namespace

PolicyInfo yarn_policy() {
    return {"yarn",
            "copies the one task that a fresh attempt would beat by most",
            {{"scan", "1", "seconds between scans"},
             {"rest", "15", "seconds without a scan after a copy"},
             times_parameter},
            construct<YarnPolicy>};
}

}  // namespace gruppetto
