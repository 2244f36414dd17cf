#include "master/time_left.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace gruppetto {
namespace {

// A silent task is beyond its peers once it is this much older than the longest of them.
constexpr double beyond_peers = 1.25;
// Older than the mean of its peers, it is taken to need this share of its age again.
constexpr double share_to_come = 0.25;

// What the running tasks' progress says of a step in which none has finished.
struct Projection {
    Seconds seconds = 0;
    double units = 0;
};

double units_of(const Work& work) {
    return work.size > 0 ? work.size : 1;
}

// Of a task's attempts, the one that counts is the newest.
bool stands_for_task(const FarmState& state, const Attempt& attempt) {
    const auto race = state.attempts.race_of(attempt.task());
    return attempt.is_live() && (race.empty() || race.back() == attempt.id);
}

struct Running {
    std::vector<const Attempt*> attempts;
    double weight = 1;  // how many each stands for
};

// A sample while tasks are queued, when only their sum matters.
Running sample_of_running(const FarmState& state) {
    constexpr std::size_t most = 4096;
    const auto& all = state.attempts.all();
    Running running;
    if (all.size() <= most || !state.backlog.has_queued()) {
        for (const auto& [id, attempt] : all) running.attempts.push_back(&attempt);
        return running;
    }
    for (const std::size_t number : spread_sample(state.workers.all().size(), most)) {
        if (const Attempt* attempt = state.attempts.first_on(state.workers.all()[number].id))
            running.attempts.push_back(attempt);
    }
    running.weight = static_cast<double>(all.size()) /
                     static_cast<double>(std::max<std::size_t>(running.attempts.size(), 1));
    return running;
}

// Unknown unless it reports its progress.
Seconds left_by_progress(const Attempt& attempt) {
    if (!attempt.report || attempt.overdue || attempt.report->share_of_task() <= 0) return unknown;
    const Report& report = *attempt.report;
    const double share = report.share_of_task();
    if (report.speed.measure == Measure::points && report.speed.im > 0 && report.phase.count == 1)
        return (1 - share) * report.total / report.speed.im;
    return attempt.continues ? unknown : report.age / share - report.age;
}

std::map<StepId, Projection> project(const FarmState& state) {
    std::map<StepId, Projection> projections;
    for (const Attempt* attempt : sample_of_running(state).attempts) {
        if (const Seconds left = left_by_progress(*attempt); left >= 0) {
            projections[attempt->work.step].seconds += attempt->report->age + left;
            projections[attempt->work.step].units += units_of(attempt->work);
        }
    }
    return projections;
}

// `cpu_seconds` are those of the tasks that are not queued.
Seconds left_of_graph(const FarmState& state, Seconds cpu_seconds, const auto& usual_seconds) {
    const Backlog& backlog = state.backlog;
    for (const auto& [step, queue] : backlog.queues())
        cpu_seconds += queue.sum_of(
            [&](const Work& work) { return usual_seconds(work) * state.width_of(work); });
    return std::max<Seconds>(backlog.has_queued() ? backlog.next().precedence.path : 0,
                             cpu_seconds / std::max(state.cpus_in_service(), 1.0));
}

}  // namespace

Seconds time_left(const FarmState& state, Seconds finished, Seconds elapsed) {
    std::optional<std::map<StepId, Projection>> projections;
    const auto usual_seconds = [&](const Work& work) {
        if (const Seconds mean = state.baselines.mean_seconds(work.step, work.size); mean >= 0)
            return mean;
        if (!projections) projections = project(state);
        const Projection& running = (*projections)[work.step];
        const Seconds projected = units_of(work) * running.seconds / running.units;
        return projected >= 0 ? projected : work.expected_seconds;
    };

    Seconds done = finished;
    Seconds to_do = 0;
    Seconds cpu_seconds = state.to_come.cpu_seconds;
    Seconds slowest = 0;
    Seconds longest_unbounded = 0;
    const Running running = sample_of_running(state);
    for (const Attempt* const sampled : running.attempts) {
        const Attempt& attempt = *sampled;
        if (!stands_for_task(state, attempt)) continue;
        const Work& work = attempt.work;
        const Seconds age = attempt.report ? attempt.report->age : 0;
        Seconds left = left_by_progress(attempt);
        if (std::isnan(left)) {
            const Seconds usual = usual_seconds(work) * static_cast<double>(work.tasks.count);
            left = std::max(usual - age, share_to_come * age);
            const Seconds longest = std::fmax(state.baselines.longest_seconds(work.step), usual);
            if (attempt.overdue || age > beyond_peers * longest)
                longest_unbounded = std::max(longest_unbounded, age);
        }
        done += running.weight * age;
        to_do += running.weight * left;
        cpu_seconds += running.weight * left * state.width_of(work);
        slowest = std::max(slowest, left + work.path_after);
    }
    for (const auto& [step, queue] : state.backlog.queues()) to_do += queue.sum_of(usual_seconds);
    if (state.backlog.holds_graph() && !std::isnan(to_do)) {
        const Seconds left = std::max(slowest, left_of_graph(state, cpu_seconds, usual_seconds));
        return longest_unbounded > left || !state.to_come.is_estimated ? unknown : left;
    }
    if (std::isnan(to_do) || !(done > 0)) return unknown;
    const Seconds by_pace =
        state.backlog.has_queued()
            ? elapsed * to_do / done
            : to_do / std::max(static_cast<double>(state.workers.usable()), 1.0);
    return longest_unbounded > by_pace ? unknown : std::max(by_pace, slowest);
}

}  // namespace gruppetto
