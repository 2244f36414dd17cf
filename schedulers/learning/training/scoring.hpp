// Each attempt's first flag, against its label.
#pragma once

#include "learning/predictor.hpp"
#include "learning/training/lesson.hpp"

namespace gruppetto::learning {

// An attempt's highest score so far, whenever that rose. It gives the first flag at any threshold.
struct Trail {
    struct Rise {
        double score = 0;
        double latency = 0;  // its age, in normal durations
    };

    bool straggler = false;
    std::vector<Rise> rises{};
};

using Trails = std::vector<Trail>;

// An empty ratio is unknown, but F1 is 0 where there are stragglers and no flags.
struct Scores {
    double threshold = 0;
    double precision = unknown;
    double recall = unknown;
    double f1 = unknown;
    double accuracy = unknown;
    double latency = unknown;  // the mean at a true flag
};

using Curve = std::vector<Scores>;

Trails trails_of(const Lessons& lessons, Predictor& predictor);
Scores scores_at(const Trails& trails, double threshold);
// Over many thresholds, of which the lowest comes first.
Curve curve_of(const Trails& trails);
// The best F1 at no more than this latency, or else the earliest. The curve must have a point.
Scores best_within(const Curve& curve, double latency);

// The rules that know ages alone: a multiple of the finished tasks' median, a share of the peers
// outlived, and flagging all at their start.
Curve curve_of_age_rules(const Lessons& lessons);
// A multiple of the job's final median, which no policy can know.
Curve curve_of_hindsight(const Lessons& lessons);

}  // namespace gruppetto::learning
