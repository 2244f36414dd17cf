// Mantri (Ananthanarayanan et al., 2010). See the notice on US patent 9,307,048 in
// docs/reference/policies.md.
#include <algorithm>

#include "speculator.hpp"

namespace gruppetto {
namespace {

class MantriPolicy : public Speculator {
public:
    explicit MantriPolicy(const PolicyArguments& arguments)
        : Speculator(arguments),
          period_(arguments.number("period", 0, 1e9)),
          chance_(arguments.number("chance", 0, 1)) {}

    void submitted(const FarmState& state, std::vector<Work>& job, Proposals& core) override {
        Speculator::submitted(state, job, core);
        std::stable_sort(job.begin(), job.end(), [](const Work& a, const Work& b) {
            return std::fmax(a.size, 0) > std::fmax(b.size, 0);
        });
    }

    std::vector<Wish> scan(const Survey& survey) override {
        std::vector<double> samples = normalised_durations(survey);
        std::sort(samples.begin(), samples.end());
        const Seconds outlier = 1.5 * mean_of(values_of(survey.finished, &Finished::duration));
        const Seconds fresh_per_size = mean_of(samples);
        const Seconds period = period_ * survey.time_scale;

        std::vector<Wish> wishes;
        for (const Running& one : soonest_of_each_task(survey)) {
            const Seconds left = time_left(one);
            const Seconds fresh = fresh_per_size * one.size;
            if (!(one.age + left > outlier) || one.attempts >= most_attempts) continue;
            const auto live = static_cast<double>(one.attempts);
            const auto quicker = std::lower_bound(samples.begin(), samples.end(),
                                                  left * live / (live + 1) / one.size) -
                                 samples.begin();
            const double chance =
                static_cast<double>(quicker) / static_cast<double>(samples.size());
            if (survey.queued == 0) {
                if (left > fresh + 3 * period)
                    wishes.emplace_back(one, Action::copy, "a fresh attempt would end sooner", left,
                                        fresh + 3 * period);
            } else if (chance > chance_) {
                wishes.emplace_back(one, Action::copy, "a copy is likely to save worker time",
                                    chance, chance_);
            } else if (left > fresh + period && reruns_[one.task] < most_reruns) {
                wishes.emplace_back(one, Action::rerun, "starting again would end sooner", left,
                                    fresh + period);
            }
        }
        for (Wish& wish : wishes) {
            wish.before_queue = survey.queued > 0;
            wish.most_attempts = wish.running.attempts + 1;
        }
        return wishes;
    }

private:
    static constexpr std::size_t most_attempts = 3;
    static constexpr int most_reruns = 3;

    static Seconds time_left(const Running& one) { return one.has_total ? one.left() : one.age; }

    // For each task, the attempt that will end soonest. A task is left out until all its attempts
    // have reported.
    static std::vector<Running> soonest_of_each_task(const Survey& survey) {
        std::vector<Running> soonest;
        std::map<TaskNumber, std::vector<Running>> races;
        for (const Running& one : survey.running)
            (one.attempts == 1 ? soonest : races[one.task]).push_back(one);
        for (const auto& [task, race] : races) {
            if (race.size() < race[0].attempts) continue;
            soonest.push_back(*std::min_element(
                race.begin(), race.end(),
                [](const Running& a, const Running& b) { return time_left(a) < time_left(b); }));
        }
        return soonest;
    }

    void granted(const Survey& /*survey*/, const Wish& wish, Proposals& /*core*/) override {
        if (wish.action == Action::rerun) ++reruns_[wish.running.task];
    }

    Seconds period_;
    double chance_;
    std::map<TaskNumber, int> reruns_;
};

}  // namespace

PolicyInfo mantri_policy() {
    return {
        "mantri",
        "starts large tasks first, and copies or restarts an outlier where that saves time",
        {{"period", "10", "seconds: the margin that a gain must exceed"},
         {"chance", "0.25", "of saving worker time, over which a copy goes before queued tasks"},
         times_parameter},
        construct<MantriPolicy>};
}

}  // namespace gruppetto
