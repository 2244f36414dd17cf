#include "sim/simulated_runner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gruppetto::sim {
namespace {

constexpr Seconds work_until_broken_node_fails = 0.005;

// Calls `visit(from, until, speed)` for each stretch of constant speed, until it returns false.
void walk_speeds(const WorkerModel& model, Seconds from, auto&& visit) {
    auto next = std::partition_point(model.loads.begin(), model.loads.end(),
                                     [&](const Load& load) { return load.from <= from; });
    double share = next == model.loads.begin() ? 1 : std::prev(next)->share;
    for (; next != model.loads.end(); ++next) {
        if (!visit(from, next->from, model.speed * share)) return;
        from = next->from;
        share = next->share;
    }
    visit(from, never, model.speed * share);
}

}  // namespace

SimulatedRunner::SimulatedRunner(const Scenario& scenario, WorkerId id, Observer& observer,
                                 Seconds now)
    : scenario_(scenario),
      model_(scenario.workers[rank_of(id) - 1]),
      observer_(observer),
      ready_at_(now + model_.runner_start),
      execution_{.worker = id} {}

void SimulatedRunner::start(Seconds now, const Assign& batch) {
    busy_ = true;
    limit_ = batch.tasks.count;
    succeeded_ = 0;
    earlier_points_ = earlier_cpu_ = 0;
    kill_at_ = never;
    execution_ = {batch.tasks.first, batch.number, execution_.worker, batch.attempt};
    start_task(now);
}

void SimulatedRunner::start_task(Seconds now) {
    behaviour_ = now < model_.broken_from
                     ? scenario_.behaviour(execution_)
                     : Behaviour{.work = work_until_broken_node_fails, .fails = true};
    task_start_ = now;
    task_end_ = behaviour_.hangs_at <= 1 ? never : time_of_work(behaviour_.work);
    observer_.execution_started(execution_);
}

void SimulatedRunner::stop(Seconds now) {
    trim();
    kill_at_ = std::min(kill_at_, now + model_.runner_stop);
}

void SimulatedRunner::kill(Seconds now) {
    if (!busy_) return;
    end_task(now, Ending::stopped);
    ready_at_ = now + model_.runner_start;
}

Seconds SimulatedRunner::next_change(Seconds now) const {
    if (busy_) return std::min({task_end_, kill_at_, lease_until_});
    if (ready(now)) return never;
    return ready_at_;
}

void SimulatedRunner::advance(Seconds now) {
    while (busy_ && task_end_ <= now) {
        end_task(task_end_, behaviour_.fails ? Ending::failed : Ending::succeeded);
    }
    if (now >= std::min(kill_at_, lease_until_)) kill(now);
}

void SimulatedRunner::end_task(Seconds now, Ending ending) {
    observer_.execution_ended(execution_, ending);
    const Observation seen = observe(now);
    if (ending == Ending::succeeded && ++succeeded_ < limit_) {
        earlier_points_ = seen.batch_points;
        earlier_cpu_ = seen.batch_cpu_seconds;
        ++execution_.task;
        return start_task(now);
    }
    busy_ = false;
    end_ = BatchEnd{succeeded_, std::nullopt, seen};
    if (ending != Ending::succeeded) end_->next = ending;
}

BatchEnd SimulatedRunner::take_end() {
    return *std::exchange(end_, std::nullopt);
}

Observation SimulatedRunner::observe(Seconds now) const {
    if (end_) return end_->last;
    const Behaviour& task = behaviour_;
    const double share = now >= task_end_ || task.work <= 0
                             ? 1
                             : std::min({work_done(now) / task.work, task.hangs_at, 1.0});
    const double shown = task.points > 0 ? std::floor(share * task.steps) / task.steps : 0;
    const double points = shown * task.points;
    return {.task_start = task_start_,
            .done = points,
            .total = shown > 0 ? task.points : 0,
            .task_points = points,
            .moved_at = std::min(now, time_of_work(shown * task.work)),
            .batch_points = earlier_points_ + points,
            .batch_cpu_seconds = earlier_cpu_ + task.cpu_share * share * task.work / model_.speed};
}

Seconds SimulatedRunner::work_done(Seconds now) const {
    Seconds work = 0;
    walk_speeds(model_, task_start_, [&](Seconds from, Seconds until, double speed) {
        work += (std::min(until, now) - from) * speed;
        return until < now;
    });
    return work;
}

Seconds SimulatedRunner::time_of_work(Seconds work) const {
    if (work <= 0) return task_start_;
    Seconds time = never;
    walk_speeds(model_, task_start_, [&](Seconds from, Seconds until, double speed) {
        if (speed <= 0) return true;
        if (from + work / speed <= until) {
            time = from + work / speed;
            return false;
        }
        work -= (until - from) * speed;
        return true;
    });
    return time;
}

}  // namespace gruppetto::sim
