#include "adaptive/silent_speeds.hpp"

#include <algorithm>
#include <cmath>

#include "adaptive/late_hosts.hpp"

namespace gruppetto::adaptive {
namespace {

constexpr double tasks_remembered = 4;      // of each worker; few, so that a recovery shows
constexpr double variance_of_speeds = 0.1;  // of their logarithms, before any evidence
constexpr std::size_t fewest_peers = 3;
// Tasks that use less of a CPU mostly wait, and a slower processor does not delay them.
constexpr double least_computing_share = 0.01;
constexpr double notable_hindrance = 0.9;  // of the usual share of unhindered time

}  // namespace

void SilentSpeeds::Record::add(double log_work, double memory) {
    weight = std::min(weight + 1, memory);
    mean += (log_work - mean) / weight;
}

const SilentSpeeds::OfWorker& SilentSpeeds::of(WorkerId worker) const {
    static const OfWorker usual;
    return number_of(worker) < workers_.size() ? workers_[number_of(worker)] : usual;
}

bool SilentSpeeds::tasks_compute() const {
    return !(usual_cpu_share_ < least_computing_share);
}

void SilentSpeeds::note(const Worker& worker, double work) {
    if (number_of(worker.id) >= workers_.size() || index_of(worker.host) >= hosts_.size()) return;
    workers_[number_of(worker.id)].record.add(std::log(work), tasks_remembered);
    workers_[number_of(worker.id)].latest_work = work;
    hosts_[index_of(worker.host)].add(std::log(work), host_memories_[index_of(worker.host)]);
}

void SilentSpeeds::update(const FarmState& state, const TaskLengths& lengths) {
    std::vector<double> unhindered;
    std::vector<double> cpu_shares;
    for (const Worker& worker : state.workers.all()) {
        if (worker.speed.measure != Measure::cpu_share) continue;
        if (worker.speed.unhindered > 0) unhindered.push_back(worker.speed.unhindered);
        if (worker.speed_step == step_) cpu_shares.push_back(worker.speed.im);
    }
    if (!cpu_shares.empty()) usual_cpu_share_ = upper_median(cpu_shares);
    const double usual_unhindered = upper_median(unhindered);

    workers_.resize(state.workers.all().size());
    hosts_.resize(state.nodes.hosts().size());
    host_memories_.clear();
    const double log_usual =
        lengths.count() < fewest_peers ? unknown : std::log(lengths.quantile(0.5));
    const double variance = lengths.spread() * lengths.spread();
    std::vector<double> factors;
    for (const Host& host : state.nodes.hosts())
        host_memories_.push_back(tasks_remembered * static_cast<double>(host.workers.size()));
    for (const Worker& worker : state.workers.all()) {
        const bool reports = worker.speed.measure == Measure::points && worker.speed_step == step_;
        if (worker.contact == Contact::absent || reports) continue;
        measure(state, worker, usual_unhindered);
        guess(worker, log_usual, variance);
        const OfWorker& own = of(worker.id);
        if (own.record.weight > 0) factors.push_back(own.guessed_factor);
    }
    // The first tasks to finish are the short ones, against which every worker would look slow.
    const double usual_factor = std::fmin(upper_median(factors), 1);
    // And a few short tasks do not make a fast worker.
    for (OfWorker& own : workers_)
        own.guessed_factor = std::min(own.guessed_factor / usual_factor, 1.0);
    updated_at_ = state.now;
    if (lengths.count() >= fewest_peers) guess_from_latest_tasks(state, lengths);
}

void SilentSpeeds::measure(const FarmState& state, const Worker& worker, double usual_unhindered) {
    OfWorker& own = workers_[number_of(worker.id)];
    if (const Attempt* const attempt = state.attempts.first_on(worker.id)) {
        own.mean_measured = measured_during(*attempt, state.now);
        own.attempt = attempt->id;
    }
    own.measured = tasks_compute() ? worker.probe_speed : 1;
    const double unhindered = worker.speed.unhindered / usual_unhindered;
    if (unhindered < notable_hindrance) own.measured *= unhindered;
    if (worker.slow_in_tasks) own.measured = std::min<double>(own.measured, worker.task_speed);
}

double SilentSpeeds::measured_during(const Attempt& attempt, Seconds now) const {
    const OfWorker& own = of(attempt.worker);
    const Seconds age = now - attempt.dispatched;
    if (own.attempt != attempt.id || age <= 0) return own.measured;
    return own.mean_measured + (own.measured - own.mean_measured) * (now - updated_at_) / age;
}

// Where tasks differ much among themselves, a few long ones say little about where they ran.
void SilentSpeeds::guess(const Worker& worker, double log_usual, double variance) {
    OfWorker& own = workers_[number_of(worker.id)];
    own.guessed_factor = 1;
    // A verdict from tasks rests on the same durations, which must not count twice.
    if (std::isnan(log_usual) || worker.slow_in_tasks) return;
    const auto refine = [&](double log_work, const Record& record) {
        if (record.weight == 0) return log_work;
        const double trust = record.weight / (record.weight + variance / variance_of_speeds);
        return log_work + trust * (record.mean - log_work);
    };
    own.guessed_factor =
        std::exp(log_usual - refine(refine(log_usual, hosts_[index_of(worker.host)]), own.record));
}

void SilentSpeeds::guess_from_latest_tasks(const FarmState& state, const TaskLengths& lengths) {
    std::vector<LatestTask> tasks;
    for (const Worker& worker : state.workers.all()) {
        if (worker.contact != Contact::heard) continue;
        const Attempt* const attempt = state.attempts.first_on(worker.id);
        double running = 0;
        if (attempt != nullptr && attempt->report && attempt->work.step == step_ &&
            attempt->work.tasks.count == 1)
            running = attempt->report->age * measured_during(*attempt, state.now) /
                      lengths.units_of(attempt->work);
        const double finished = of(worker.id).latest_work;
        if (const double work = std::max(running, finished); work > 0)
            tasks.push_back({worker.host, work / lengths.quantile(0.5), running > finished});
    }
    for (const auto& [host, speed] : speeds_of_late_hosts(std::move(tasks))) {
        for (const WorkerId worker : state.nodes.host(host).workers) {
            double& factor = workers_[number_of(worker)].guessed_factor;
            // A verdict may have come from these very tasks, which must not count twice.
            factor = std::min(factor, speed / state.workers[worker].task_speed);
        }
    }
}

}  // namespace gruppetto::adaptive
