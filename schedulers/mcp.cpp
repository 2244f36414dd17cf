// Maximum cost performance (Chen, Liu and Xiao, 2014).
#include "phase_times.hpp"
#include "speculator.hpp"

namespace gruppetto {
namespace {

class McpPolicy : public Speculator {
public:
    explicit McpPolicy(const PolicyArguments& arguments)
        : smoothing_(arguments.number("smoothing", 0, 1)) {}

    void reported(const Attempt& attempt) override {
        times_.reported(attempt);
        const Report& report = *attempt.report;
        Track& track = tracks_[attempt.id];
        if (report.phase.index != track.last.phase.index || report.done < track.last.done) {
            track.speed = unknown;
        } else if (report.age > track.last.age) {
            const double sample = (report.done - track.last.done) / (report.age - track.last.age);
            track.speed = std::isnan(track.speed)
                              ? sample
                              : smoothing_ * sample + (1 - smoothing_) * track.speed;
        }
        track.last = report;
    }

    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) override {
        Speculator::ended(state, attempt, fact);
        tracks_.erase(attempt.id);
        const std::vector<Seconds> times = times_.ended(attempt, fact);
        phases_.resize(std::max(phases_.size(), times.size()));
        for (std::size_t index = 0; index < times.size(); ++index) {
            PhaseMean& phase = phases_[index];
            phase.seconds += (times[index] - phase.seconds) / ++phase.samples;
        }
    }

    std::vector<Wish> scan(const Survey& survey) override {
        const double mean_rate = mean_of(progress_rates(survey));
        const double mean_speed = mean_of(pooled(
            survey, [](const Running& one) { return one.speed; },
            [](const Finished& one) { return one.speed; }));
        const Seconds fresh_per_size =
            survey.finished.empty()
                ? quantile_of(
                      values_of(survey.running,
                                [](const Running& one) { return one.estimate() / one.size; }),
                      0.5)
                : mean_of(normalised_durations(survey));
        const auto gain = [&](const Running& one) {
            const bool slow = one.rate() < mean_rate && !(one.speed >= mean_speed);
            return slow ? time_left(one) / (fresh_per_size * one.size) : unknown;
        };
        const double demand = survey.queued / std::max(survey.idle, 1.0);
        std::vector<Wish> wishes = copy_those_over(survey, gain, (1 + 2 * demand) / (1 + demand),
                                                   "a copy is worth its worker");
        std::stable_sort(wishes.begin(), wishes.end(), [&](const Wish& a, const Wish& b) {
            return time_left(a.running) > time_left(b.running);
        });
        for (Wish& wish : wishes) wish.before_queue = true;
        return wishes;
    }

private:
    struct Track {
        Report last;
        double speed = unknown;
    };
    struct PhaseMean {
        Seconds seconds = 0;
        double samples = 0;
    };

    Seconds time_left(const Running& one) const {
        if (!one.has_total) return one.age;
        const Track& track = tracks_.at(one.id);
        Seconds left = (track.last.total - track.last.done) / track.speed;
        const std::size_t known = std::min<std::size_t>(phases_.size(), track.last.phase.count);
        for (std::size_t later = track.last.phase.index + 1; later < known; ++later)
            left += phases_[later].seconds;
        return left;
    }

    double smoothing_;
    std::unordered_map<AttemptId, Track> tracks_;
    PhaseTimes times_;
    std::vector<PhaseMean> phases_;
};

}  // namespace

PolicyInfo mcp_policy() {
    return {"mcp",
            "copies a slow task when the gain outweighs the demand for workers",
            {{"smoothing", "0.2", "weight of the latest sample in a speed"}},
            construct<McpPolicy>};
}

}  // namespace gruppetto
