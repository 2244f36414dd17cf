#include "core/speed_meter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gruppetto {
namespace {

constexpr double least_unhindered = 0.01;

}  // namespace

void SpeedMeter::begin_task(StepId step, Seconds start) {
    if (step != step_) {
        step_ = step;
        step_has_points_ = false;
        pool_ = {};
    }
    start_ = start;
    longest_gap_ = 0;
    task_gave_reading_ = false;
    moves_.clear();
    cpu_.clear();
}

void SpeedMeter::skip(Seconds pause) {
    start_ += pause;
    for (Mark& mark : moves_) mark.time += pause;
    for (Mark& mark : cpu_) mark.time += pause;
}

void SpeedMeter::note(double points, Seconds moved_at) {
    moved_at = std::max(moved_at, last_move());  // it may lie before a pause that was skipped
    if (points != (moves_.empty() ? 0 : moves_.back().amount)) {
        longest_gap_ = std::max(longest_gap_, moved_at - last_move());
        // Progress that falls back has begun a new phase.
        if (!moves_.empty() && points < moves_.back().amount) moves_.clear();
        moves_.push_back({moved_at, points});
        step_has_points_ = true;
    }
}

Speed SpeedMeter::observe(Seconds now, double points, Seconds moved_at, Seconds cpu_seconds,
                          Seconds denied) {
    note(points, moved_at);
    if (step_has_points_) return rate_of(moves_, Measure::points);
    if (cpu_.empty()) cpu_.push_back({start_, 0});
    cpu_.push_back({now, std::max(cpu_seconds, cpu_.back().amount), denied});
    Speed speed = rate_of(cpu_, Measure::cpu_share);
    const double denied_share = (denied - cpu_.front().denied) / (now - cpu_.front().time);
    // A task that has a whole CPU, and waits for more, is in its own way.
    if (speed.measure != Measure::none && !std::isnan(denied_share))
        speed.unhindered = std::clamp(std::max(1 - denied_share, speed.im), least_unhindered, 1.0);
    return speed;
}

Speed SpeedMeter::rate_of(std::deque<Mark>& marks, Measure measure) {
    if (marks.empty()) return {};
    const Mark last = marks.back();
    const Seconds window = std::max(least_window_, (last.time - start_) / 4);
    while (marks.size() > 2 && last.time - marks[1].time >= window) marks.pop_front();
    const Seconds span = last.time - marks.front().time;
    if (span < shortest_span_) return {};
    task_gave_reading_ = true;
    return {measure, (last.amount - marks.front().amount) / span};
}

Speed SpeedMeter::finish(Seconds seconds, double points, Seconds cpu_seconds) {
    if (task_gave_reading_) return {};
    pool_.seconds += seconds;
    pool_.points += points;
    pool_.cpu_seconds += cpu_seconds;
    step_has_points_ = step_has_points_ || points > 0;
    if (pool_.seconds < shortest_span_) return {};
    const Pool pool = std::exchange(pool_, {});
    if (pool.points > 0) return {Measure::points, pool.points / pool.seconds};
    if (step_has_points_) return {};
    return {Measure::cpu_share, pool.cpu_seconds / pool.seconds};
}

}  // namespace gruppetto
