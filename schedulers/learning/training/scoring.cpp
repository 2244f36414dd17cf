#include "learning/training/scoring.hpp"

#include <algorithm>

#include "learning/training/replay.hpp"
#include "survey.hpp"

namespace gruppetto::learning {
namespace {

constexpr std::size_t curve_points = 200;

class AgeRule : public Predictor {
public:
    explicit AgeRule(feature::Index measure) : measure_(measure) {}

    Values scores(const JobWatch& watch) override {
        Values all;
        all.reserve(watch.running().size());
        for (const Watched& one : watch.running()) all.push_back(one.features[measure_]);
        return all;
    }
    double score_at_launch(const JobWatch& /*watch*/, const Glimpse& /*attempt*/) override {
        return -1e9;
    }

private:
    feature::Index measure_;
};

}  // namespace

Trails trails_of(const Lessons& lessons, Predictor& predictor) {
    Trails trails;
    for (const Lesson* lesson : lessons) {
        Trails own(lesson->labels.size());
        replay(*lesson->job, predictor, [&](std::size_t attempt, Seconds age, double score) {
            const std::optional<Label>& label = lesson->labels[attempt];
            std::vector<Trail::Rise>& rises = own[attempt].rises;
            if (label && score > (rises.empty() ? -never : rises.back().score))
                rises.push_back({score, age / label->normal});
        });
        for (std::size_t attempt = 0; attempt < own.size(); ++attempt) {
            if (const std::optional<Label>& label = lesson->labels[attempt])
                trails.push_back({label->straggler, std::move(own[attempt].rises)});
        }
    }
    return trails;
}

Scores scores_at(const Trails& trails, double threshold) {
    double stragglers = 0, flags = 0, found = 0, latencies = 0;
    for (const Trail& trail : trails) {
        if (trail.straggler) ++stragglers;
        const auto first =
            std::partition_point(trail.rises.begin(), trail.rises.end(),
                                 [&](const Trail::Rise& rise) { return rise.score < threshold; });
        if (first == trail.rises.end()) continue;
        ++flags;
        if (!trail.straggler) continue;
        ++found;
        latencies += first->latency;
    }
    const auto ratio = [](double part, double whole) { return whole > 0 ? part / whole : unknown; };
    return {
        .threshold = threshold,
        .precision = ratio(found, flags),
        .recall = ratio(found, stragglers),
        .f1 = stragglers > 0 ? 2 * found / (flags + stragglers) : unknown,
        .accuracy = 1 - ratio(flags + stragglers - 2 * found, static_cast<double>(trails.size())),
        .latency = ratio(latencies, found)};
}

Curve curve_of(const Trails& trails) {
    Values scores;
    for (const Trail& trail : trails) {
        if (!trail.straggler) continue;
        for (const Trail::Rise& rise : trail.rises) scores.push_back(rise.score);
    }
    std::sort(scores.begin(), scores.end());
    Curve curve;
    for (std::size_t point = 0; point < curve_points && !scores.empty(); ++point) {
        const double threshold = scores[point * scores.size() / curve_points];
        if (curve.empty() || threshold > curve.back().threshold)
            curve.push_back(scores_at(trails, threshold));
    }
    return curve;
}

Scores best_within(const Curve& curve, double latency) {
    const auto merit = [&](const Scores& one) {
        return one.latency <= latency ? std::pair(one.f1, -one.latency)
                                      : std::pair(-one.latency, one.f1);
    };
    return *std::max_element(curve.begin(), curve.end(),
                             [&](const Scores& a, const Scores& b) { return merit(a) < merit(b); });
}

Curve curve_of_age_rules(const Lessons& lessons) {
    Curve curve;
    for (const feature::Index measure : {feature::age, feature::outlived}) {
        AgeRule rule(measure);
        for (const Scores& point : curve_of(trails_of(lessons, rule))) curve.push_back(point);
    }
    return curve;
}

Curve curve_of_hindsight(const Lessons& lessons) {
    constexpr double step = 0.05, latest = 3;
    Trails trails;
    for (const Lesson* lesson : lessons) {
        for (std::size_t index = 0; index < lesson->labels.size(); ++index) {
            const std::optional<Label>& label = lesson->labels[index];
            if (!label) continue;
            const RecordedAttempt& attempt = lesson->job->attempts[index];
            const double length = std::min((attempt.end - attempt.start) / label->normal, latest);
            trails.push_back({label->straggler});
            for (int at = 0; at * step < length; ++at)
                trails.back().rises.push_back({at * step, at * step});
        }
    }
    return curve_of(trails);
}

}  // namespace gruppetto::learning
