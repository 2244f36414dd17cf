#include "adaptive/step_forecast.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto::adaptive {
namespace {

constexpr std::size_t most_looked_at = 4096;  // running tasks; a larger farm is sampled
constexpr double slowest_speed = 1e-3;
constexpr double fastest_speed = 1e3;
constexpr Seconds shortest_work = 1e-3;  // assumed while nothing at all is known
constexpr double most_peers = 0.75;      // a task that has outlasted this share of them is late
constexpr double nearly_all_peers = 0.9;
// Tasks that are all alike still differ by so much, from starting a process and waking from sleeps.
constexpr double jitter_share = 1.03;
constexpr Seconds jitter = 0.05;
// A pause in progress of this many times the longest before may be a hang. The longer it has
// lasted, the longer it will.
constexpr double suspicious_pause = 3;
constexpr double pause_to_come = 4;
// Before any task has finished, one may need this much more than the likely work, as a share of it.
// The doubt halves with the first few that finish.
constexpr double doubt_without_sizes = 2;
constexpr double doubt_with_sizes = 0.5;
constexpr double tasks_to_halve_doubt = 4;

Seconds age_of(const FarmState& state, const Attempt& attempt) {
    if (attempt.report) return attempt.report->age + state.now - attempt.reported_at;
    return state.now - std::max(attempt.dispatched, state.workers[attempt.worker].last_end);
}

}  // namespace

void StepForecast::ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) {
    if (attempt.continues) return;
    rates_.ended(attempt);
    const Seconds each = (fact.end - fact.start) / static_cast<double>(fact.tasks.count);
    if (each <= 0) return;
    const Worker& worker = state.workers[fact.worker];
    const double at_measured_speed =
        each * silent_.measured_during(attempt, state.now) / lengths_.units_of(attempt.work);
    // An attempt that a copy has overtaken would have taken longer still.
    if (fact.outcome == Outcome::cancelled && !fact.copy && lengths_.count() > 0)
        silent_.note(worker, std::max(at_measured_speed, lengths_.quantile(0.5)));
    if (fact.outcome != Outcome::succeeded) return;
    silent_.note(worker, at_measured_speed);
    lengths_.add(attempt.work, work_done(attempt, each, state.now));
}

void StepForecast::update(const FarmState& state) {
    lengths_.update();
    rates_.update(state);
    silent_.update(state, lengths_);
    look_at_running(state);
}

void StepForecast::look_at_running(const FarmState& state) {
    std::vector<double> by_progress;
    most_done_ = 0;
    for (const std::size_t number : spread_sample(state.workers.all().size(), most_looked_at)) {
        const Attempt* const attempt = state.attempts.first_on(state.workers.all()[number].id);
        if (attempt == nullptr || attempt->work.step != step_) continue;
        const double units = lengths_.units_of(attempt->work);
        if (attempt->work.tasks.count == 1) {
            const Seconds done = work_done(*attempt, age_of(state, *attempt), state.now);
            most_done_ = std::max(most_done_, done / units);
        }
        if (!attempt->report) continue;
        const Report& report = *attempt->report;
        const double work = report.total * report.phase.count / rates_.usual() / units;
        if (work > 0 && lengths_.count() == 0) by_progress.push_back(work);
    }
    usual_by_progress_ = upper_median(by_progress);
    projected_ = by_progress.size();
    if (projected_ > 0) most_done_ = std::max(most_done_, std::ranges::max(by_progress));
}

double StepForecast::sure_speed(WorkerId worker) const {
    const double by_progress = rates_.speed(worker);
    const double measured = by_progress > 0 ? by_progress : silent_.measured(worker);
    const double by_declared_times = by_progress > 0 ? 1 : punctuality_.speed(worker);
    return std::clamp(by_declared_times < 1 ? std::min(measured, by_declared_times) : measured,
                      slowest_speed, fastest_speed);
}

double StepForecast::speed(WorkerId worker) const {
    const double factor = rates_.speed(worker) > 0 || punctuality_.speed(worker) < 1
                              ? 1
                              : silent_.guessed_factor(worker);
    return std::clamp(sure_speed(worker) * factor, slowest_speed, fastest_speed);
}

Seconds StepForecast::work_done(const Attempt& attempt, Seconds age, Seconds now) const {
    if (rates_.speed(attempt.worker) > 0) return age * speed(attempt.worker);
    return age * silent_.measured_during(attempt, now) * silent_.guessed_factor(attempt.worker);
}

Seconds StepForecast::usual_work(const Work& work) const {
    if (work.time_is_declared) return punctuality_.usual_seconds(work);
    const Seconds known = lengths_.units_of(work) *
                          (lengths_.count() == 0 ? usual_by_progress_ : lengths_.quantile(0.5));
    return std::isnan(known) ? work.expected_seconds : known;
}

Seconds StepForecast::likely_work(const Work& work) const {
    const Seconds usual = usual_work(work);
    return usual > 0 ? usual
                     : lengths_.units_of(work) * (most_done_ > 0 ? 2 * most_done_ : shortest_work);
}

// The first tasks to finish are the short ones, so those that still run count too.
double StepForecast::margin_for(double chance, const Work& work) const {
    // Those whose progress tells their length are a fair sample, so a few say much.
    const auto known = static_cast<double>(lengths_.count() + projected_ * projected_);
    const double doubt = (work.size > 0 ? doubt_with_sizes : doubt_without_sizes) /
                         (1 + known / tasks_to_halve_doubt);
    const double seen = std::fmax(lengths_.quantile(1 - chance), most_done_) /
                        std::fmax(lengths_.quantile(0.5), usual_by_progress_);
    return std::fmax(seen, 1) * (1 + doubt) * lengths_.doubt_about_size(work);
}

TaskForecast StepForecast::outlook(const FarmState& state, const Attempt& attempt) const {
    TaskForecast outlook{.attempt = &attempt, .age = age_of(state, attempt)};
    if (!attempt.report) return guess(state, outlook);
    const Report& report = *attempt.report;
    const Seconds since = state.now - attempt.reported_at;
    const double share = report.share_of_task();
    if (report.total <= 0 || share <= 0) return guess(state, outlook);

    const double own_speed = speed(attempt.worker);
    const double total = report.total * report.phase.count;
    outlook.speed_is_steady = report.speed.measure == Measure::points;
    double rate = share * total / std::max(report.age - report.still, 1e-3);
    if (attempt.continues) rate = own_speed * rates_.usual();
    if (outlook.speed_is_steady) {
        const double latest = report.speed.im;
        const bool changed =
            attempt.continues || !(std::abs(std::log(latest / rate)) < std::log(sudden_change));
        rate = changed ? latest : std::sqrt(latest * rate);
    }
    if (!(rate > 0)) return guess(state, outlook);
    outlook.measured = true;
    outlook.share = share;
    outlook.left = std::max(
        (1 - share) * total / rate - since - std::min(report.still, report.longest_gap), 0.0);
    const bool is_its_own_yardstick = attempt.task_is_long || std::isnan(rates_.usual());
    outlook.work = total / (is_its_own_yardstick ? rate / own_speed : rates_.usual());
    outlook.work_left = std::max((1 - share) * outlook.work - since * own_speed, 0.0);
    if (report.still >
        suspicious_pause * std::max(report.longest_gap, state.settings.timing.report_period))
        outlook.left += pause_to_come * report.still;
    if (attempt.overdue) outlook.left = never;
    outlook.left_at_worst = outlook.left;
    return outlook;
}

TaskForecast StepForecast::guess_by_declared_time(TaskForecast outlook) const {
    const Attempt& attempt = *outlook.attempt;
    const double own_speed = speed(attempt.worker);
    const Seconds most = punctuality_.most_seconds(attempt.work);
    outlook.work = punctuality_.usual_seconds(attempt.work);
    outlook.work_done = outlook.age * own_speed;
    outlook.work_left = std::abs(outlook.work - outlook.work_done);
    outlook.left = outlook.work_left / own_speed;
    outlook.left_at_worst = std::max(most - outlook.work_done, outlook.work_left) / own_speed;
    outlook.lateness = outlook.age * std::min(silent_.measured(attempt.worker), 1.0) / most;
    return outlook;
}

TaskForecast StepForecast::guess(const FarmState& state, TaskForecast outlook) const {
    const Attempt& attempt = *outlook.attempt;
    if (attempt.work.time_is_declared && !attempt.continues) return guess_by_declared_time(outlook);
    const double units = lengths_.units_of(attempt.work);
    const Seconds done = outlook.work_done = work_done(attempt, outlook.age, state.now);
    outlook.work = likely_work(attempt.work);
    // As its peers that got this far; beyond them all, as much again.
    const auto work_left = [&](double share) {
        const Seconds whole = units * lengths_.quantile_beyond(done / units, share);
        if (!std::isnan(whole)) return std::max(whole - done, 0.0);
        return lengths_.count() == 0 && outlook.work > done ? outlook.work - done : done;
    };
    outlook.work_left = work_left(0.5);
    outlook.left = outlook.work_left / speed(attempt.worker);
    outlook.left_at_worst = work_left(nearly_all_peers) / speed(attempt.worker);
    if (lengths_.count() > 0) {
        const Seconds as_measured = outlook.age * silent_.measured_during(attempt, state.now);
        outlook.lateness =
            as_measured / std::max({units * lengths_.quantile(most_peers),
                                    jitter_share * outlook.work, outlook.work + jitter});
    }
    return outlook;
}

}  // namespace gruppetto::adaptive
