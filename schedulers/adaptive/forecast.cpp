#include "adaptive/forecast.hpp"

#include <algorithm>

#include <set>

namespace gruppetto::adaptive {
namespace {

constexpr double good_workers = 0.25;  // the fastest share of them

}  // namespace

void Forecast::submitted(const std::vector<Work>& job) {
    std::set<StepId> sized;
    for (const Work& work : job) {
        StepForecast& step = steps_.try_emplace(work.step, work.step, punctuality_).first->second;
        if (work.size > 0 && sized.insert(work.step).second) step.submitted(job);
    }
}

void Forecast::update(const FarmState& state) {
    const std::vector<Worker>& workers = state.workers.all();
    punctuality_.update(state);
    std::set<StepId> under_way;
    for (const auto& [step, queue] : state.backlog.queues()) {
        if (queue.tasks > 0) under_way.insert(step);
    }
    for (auto worker = workers.begin(); worker != workers.end() && under_way.size() < steps_.size();
         ++worker) {
        if (const Attempt* const attempt = state.attempts.first_on(worker->id))
            under_way.insert(attempt->work.step);
    }
    for (const StepId step : under_way) steps_.at(step).update(state);
}

void Forecast::foresee_end(const FarmState& state, const std::vector<TaskForecast>& tasks) {
    job_ = {};
    const Backlog& backlog = state.backlog;
    if (tasks.empty() && !backlog.has_queued()) return;
    const StepId main_step =
        backlog.has_queued() ? backlog.next().step : tasks[0].attempt->work.step;
    std::vector<double> speeds;
    job_.capacity = 1e-3;
    for (const Worker& worker : state.workers.all()) {
        if (!worker.usable()) continue;
        job_.capacity +=
            speeds.emplace_back(of(main_step).speed(worker.id)) * state.cpus_of(worker);
    }
    job_.good_speed = std::fmax(quantile_of(speeds, 1 - good_workers), 1);

    Seconds running_work = 0;
    Seconds longest = 0;
    for (const TaskForecast& task : tasks) {
        const bool movable = state.can_move(*task.attempt) || task.attempt->is_halting();
        const Seconds elsewhere = (movable ? task.work_left : task.work) / job_.good_speed;
        const Work& work = task.attempt->work;
        running_work += std::min(task.work_left, task.work) * state.width_of(work);
        longest = std::max(longest, std::min(task.left, elsewhere) + path_after(work));
    }
    for (const auto& [step, queue] : backlog.queues())
        job_.queued_work += queue.sum_of([&](const Work& work) {
            return of(work.step).likely_work(work) * state.width_of(work);
        });
    const Seconds each =
        job_.queued_work / std::max(static_cast<double>(backlog.queued_tasks()), 1.0);
    job_.queue_empty_in = job_.queued_work / job_.capacity;
    job_.end_in = std::max({longest, (running_work + job_.queued_work) / job_.capacity,
                            job_.queue_empty_in + each / job_.good_speed});
    if (backlog.holds_graph()) {
        const Seconds queued_path = backlog.has_queued() ? backlog.next().precedence.path : 0;
        const Seconds work_to_come = state.to_come.cpu_seconds * punctuality_.scale();
        job_.end_in = std::max(
            {longest, std::max(queued_path, state.to_come.longest_path) * punctuality_.scale(),
             (running_work + job_.queued_work + work_to_come) / job_.capacity});
    }
    job_.stands_still = !tasks.empty() && std::ranges::all_of(tasks, [](const TaskForecast& task) {
        return task.attempt->overdue.has_value();
    });
}

}  // namespace gruppetto::adaptive
