#include "adaptive/punctuality.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto::adaptive {
namespace {

constexpr std::size_t fewest_samples_kept = 256;
constexpr std::size_t latest_of_worker = 3;
constexpr std::size_t fewest_of_step = 4;  // for a step to have a scale of its own
constexpr Seconds cost_of_start = 0.02;    // which says nothing about a worker
constexpr double least_notable_delay = 0.2;
constexpr double deviations_to_be_slow = 3;
constexpr double first_spread = 0.1;  // until the tasks tell
constexpr double deviations_per_median_deviation = 1.48;
// A task that is late and still runs is taken to be a third done.
const double unfinished_delay = std::log(3);

double delay_of(const Work& work, Seconds seconds) {
    return std::log((seconds + cost_of_start) / (work.expected_seconds + cost_of_start));
}

bool tells_time(const Attempt& attempt) {
    return attempt.work.time_is_declared && !attempt.continues && attempt.is_on_record();
}

// Of two middle values the lower, so that it takes a majority to be slow.
double lower_median(std::vector<double>& values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

}  // namespace

void Punctuality::ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) {
    if (!tells_time(attempt)) return;
    const double delay = delay_of(attempt.work, fact.seconds());
    const bool was_overtaken = fact.outcome == Outcome::cancelled && !fact.copy &&
                               delay - usual_delay(attempt.work.step) > tolerance(1);
    if (fact.outcome != Outcome::succeeded && !was_overtaken) return;
    // One that is over in a moment cannot show a delay.
    if (attempt.work.expected_seconds < cost_of_start) return;
    samples_.push_back({fact.worker, attempt.work.step,
                        was_overtaken ? delay + unfinished_delay / 2 : delay, !was_overtaken});
    ++unfitted_;
    if (samples_.size() >
        std::max(fewest_samples_kept, 2 * latest_of_worker * state.workers.enrolled()))
        samples_.pop_front();
}

double Punctuality::usual_delay(StepId step) const {
    const auto own = of_steps_.find(step);
    return own == of_steps_.end() ? usual_delay_ : own->second;
}

double Punctuality::tolerance(std::size_t samples) const {
    const double spread = std::isnan(spread_) ? first_spread : spread_;
    return std::max(least_notable_delay,
                    deviations_to_be_slow * spread / std::sqrt(static_cast<double>(samples)));
}

void Punctuality::fit(const FarmState& state) {
    std::vector<double> all;
    std::map<StepId, std::vector<double>> by_step;
    for (const Sample& sample : samples_) {
        if (!sample.is_whole || state.workers[sample.worker].seems_slow() ||
            speed(sample.worker) < 1)
            continue;
        all.push_back(sample.delay);
        by_step[sample.step].push_back(sample.delay);
    }
    if (all.empty()) return;
    // The user's word counts as one task, so a first one on a slow worker does not set the scale.
    all.push_back(0);
    usual_delay_ = lower_median(all);
    of_steps_.clear();
    for (auto& [step, delays] : by_step) {
        if (delays.size() >= fewest_of_step) of_steps_[step] = lower_median(delays);
    }
    all.clear();
    for (const auto& [step, delays] : by_step) {
        for (const double delay : delays) all.push_back(std::abs(delay - usual_delay(step)));
    }
    if (all.size() >= fewest_of_step) spread_ = deviations_per_median_deviation * lower_median(all);
}

void Punctuality::update(const FarmState& state) {
    if (!state.backlog.holds_graph()) return;
    if (unfitted_ * 16 > samples_.size()) {
        fit(state);
        unfitted_ = 0;
    }
    const std::vector<Worker>& workers = state.workers.all();
    std::vector<std::vector<double>> delays(workers.size());
    for (auto sample = samples_.rbegin(); sample != samples_.rend(); ++sample) {
        std::vector<double>& own = delays[number_of(sample->worker)];
        if (own.size() < latest_of_worker) own.push_back(sample->delay - usual_delay(sample->step));
    }
    std::vector<std::vector<double>> of_hosts(state.nodes.hosts().size());
    speeds_.assign(workers.size(), unknown);
    for (const Worker& worker : workers) {
        std::vector<double>& own = delays[number_of(worker.id)];
        double delay = own.empty() ? unknown : lower_median(own);
        if (delay <= tolerance(std::max<std::size_t>(own.size(), 1))) delay = 0;
        if (const Attempt* const attempt = state.attempts.first_on(worker.id);
            attempt != nullptr && tells_time(*attempt) && attempt->report) {
            const Seconds age = attempt->report->age + state.now - attempt->reported_at;
            const double so_far = delay_of(attempt->work, age) - usual_delay(attempt->work.step);
            if (so_far > tolerance(1) && !(delay > so_far + least_notable_delay))
                delay = so_far + unfinished_delay;
        }
        if (std::isnan(delay)) continue;
        speeds_[number_of(worker.id)] = std::exp(-delay);
        of_hosts[index_of(worker.host)].push_back(delay);
    }
    // A worker that has shown nothing yet is like the others of its host.
    std::vector<double> host_speeds;
    host_speeds.reserve(of_hosts.size());
    for (std::vector<double>& own : of_hosts)
        host_speeds.push_back(own.empty() ? 1 : std::exp(-lower_median(own)));
    for (const Worker& worker : workers) {
        double& speed = speeds_[number_of(worker.id)];
        if (std::isnan(speed))
            speed = worker.contact == Contact::absent ? 1 : host_speeds[index_of(worker.host)];
    }
}

double Punctuality::scale() const {
    return std::exp(usual_delay_);
}

Seconds Punctuality::usual_seconds(const Work& work) const {
    return std::max(work.expected_seconds * std::exp(usual_delay(work.step)), cost_of_start / 10);
}

Seconds Punctuality::most_seconds(const Work& work) const {
    return (usual_seconds(work) + cost_of_start) * std::exp(tolerance(1));
}

}  // namespace gruppetto::adaptive
