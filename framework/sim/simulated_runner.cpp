#include "sim/simulated_runner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gruppetto::sim {
namespace {

constexpr Seconds work_until_broken_node_fails = 0.005;

// The stretch of a task's work over which one part of its progress moves evenly.
struct Part {
    std::size_t index = 0;
    double from = 0;
    double to = 1;
};

Part part_at(const std::vector<double>& ends, double share) {
    const auto next = std::upper_bound(ends.begin(), ends.end(), share);
    return {static_cast<std::size_t>(next - ends.begin()), next == ends.begin() ? 0 : next[-1],
            next == ends.end() ? 1 : *next};
}

}  // namespace

SimulatedRunner::SimulatedRunner(const Scenario& scenario, WorkerId id, Observer& observer,
                                 Seconds starts_at)
    : scenario_(scenario),
      model_(scenario.workers[number_of(id) - 1]),
      observer_(observer),
      ready_at_(starts_at + model_.runner_start),
      execution_{.worker = id} {}

void SimulatedRunner::start(Seconds now, const Assign& batch, double from_share,
                            FolderOwner folder) {
    busy_ = true;
    limit_ = batch.tasks.count;
    succeeded_ = 0;
    earlier_points_ = earlier_cpu_ = 0;
    kill_at_ = never;
    execution_ = {batch.tasks.first, batch.number, execution_.worker, batch.attempt, now, never,
                  from_share,        folder,       batch.grant};
    halts_ = has_state_ = false;
    start_task(now);
}

void SimulatedRunner::start_task(Seconds now) {
    behaviour_ = now < model_.broken_from
                     ? scenario_.behaviour(execution_)
                     : Behaviour{.work = work_until_broken_node_fails, .fails = true};
    if (execution_.grant.only_hosts)
        behaviour_ = {.hangs_at = 0, .resources = behaviour_.resources};
    // Its memory grows with its work, so it ends where that reaches the limit.
    const double memory_share =
        static_cast<double>(execution_.grant.memory) / behaviour_.resources.resident_bytes;
    runs_out_ = memory_share > 0 && memory_share < 1 && !execution_.grant.spans_nodes;
    if (runs_out_) behaviour_.work *= std::max(memory_share, execution_.from_share);
    task_start_ = now;
    moved_at_ = counted_until_ = now + (execution_.from_share > 0 ? 2 * behaviour_.saving_cost : 0);
    spent_ = {};
    work_shown_ = execution_.from_share * behaviour_.work;
    if (behaviour_.hangs_at < execution_.from_share) behaviour_.hangs_at = execution_.from_share;
    works_until_ = time_of_work(model_, moved_at_,
                                std::min(behaviour_.hangs_at, 1.0) * behaviour_.work - work_shown_);
    task_end_ = works_until_;
    if (behaviour_.hangs_at <= 1 || behaviour_.kills_worker || behaviour_.kills_node)
        task_end_ = never;
    execution_.start = now;
    execution_.due = task_end_;
    observer_.execution_started(execution_);
}

void SimulatedRunner::ask_for_state(Seconds now, bool halt) {
    halts_ = halt;
    if (!busy_ || has_state_) return;
    const double next =
        (std::floor(share_done(now) * behaviour_.checkpoints) + 1) / behaviour_.checkpoints;
    if (next >= std::min(behaviour_.hangs_at, 1.0)) return;
    saved_share_ = next;
    save_at_ = std::max(now, time_of_work(model_, moved_at_, next * behaviour_.work - work_shown_));
}

std::optional<Saved> SimulatedRunner::take_state(bool& halted) {
    if (!std::exchange(has_state_, false) || !busy_) return std::nullopt;
    halted = halts_;
    if (halted) {
        behaviour_.hangs_at = saved_share_;
        task_end_ = never;
        works_until_ = counted_until_;
    }
    return Saved{{}, saved_share_, behaviour_.saving_cost, behaviour_.has_folder};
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
    if (busy_) return std::min({task_end_, kill_at_, lease_until_, save_at_});
    if (ready(now)) return never;
    return ready_at_;
}

void SimulatedRunner::advance(Seconds now) {
    if (save_at_ <= now) {
        save_at_ = never;
        has_state_ = true;
    }
    while (busy_ && task_end_ <= now) {
        end_task(task_end_, runs_out_          ? Ending::out_of_memory
                            : behaviour_.fails ? Ending::failed
                                               : Ending::succeeded);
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
    busy_ = has_state_ = false;
    save_at_ = never;
    end_ = BatchEnd{succeeded_, std::nullopt, seen};
    if (ending != Ending::succeeded) end_->next = ending;
}

BatchEnd SimulatedRunner::take_end() {
    return *std::exchange(end_, std::nullopt);
}

double SimulatedRunner::share_done(Seconds now) const {
    if (now >= task_end_ || behaviour_.work <= 0) return 1;
    return std::min({(work_shown_ + work_between(model_, moved_at_, now)) / behaviour_.work,
                     behaviour_.hangs_at, 1.0});
}

void SimulatedRunner::count_time(Seconds now) {
    const Seconds until = std::max(counted_until_, std::min(now, works_until_));
    const TimeSpent more = time_spent(model_, std::exchange(counted_until_, until), until);
    spent_ = {spent_.denied + more.denied, spent_.computing + more.computing};
}

// Time that loads take from a task is spent in the run queue. Under `--inject slow` alone it is
// spent stopped, as in a real run.
Usage SimulatedRunner::usage(double share) const {
    const double own_share = share - execution_.from_share;
    const auto lost = static_cast<float>(spent_.denied);
    const bool stopped = model_.cycles.empty();
    const ResourceUse& resources = behaviour_.resources;
    return {.resident_bytes = static_cast<std::uint64_t>(resources.resident_bytes),
            .queue_seconds = stopped ? 0 : lost,
            .stopped_seconds = stopped ? lost : 0,
            .major_faults = resources.major_faults * static_cast<float>(own_share),
            .disk_bytes = resources.disk_bytes * static_cast<float>(own_share)};
}

Observation SimulatedRunner::observe(Seconds now) {
    if (end_) return end_->last;
    const Behaviour& task = behaviour_;
    const bool loads_state = now < moved_at_;
    if (loads_state) {
        return {.task_start = task_start_,
                .moved_at = task_start_,
                .batch_points = earlier_points_,
                .batch_cpu_seconds = earlier_cpu_};
    }
    count_time(now);
    const double share = share_done(now);
    const Part part = part_at(task.part_ends, share);
    const double within = part.to > part.from ? (share - part.from) / (part.to - part.from) : 1;
    const double shown = task.points > 0 ? std::floor(within * task.steps) / task.steps : 0;
    const std::size_t parts = task.part_ends.size() + 1;
    const double part_points = task.points / static_cast<double>(parts);
    const double points = (static_cast<double>(part.index) + shown) * part_points;
    const Seconds work_shown = (part.from + shown * (part.to - part.from)) * task.work;
    if (work_shown > work_shown_) {
        moved_at_ = std::min(now, time_of_work(model_, moved_at_, work_shown - work_shown_));
        work_shown_ = work_shown;
    }
    Observation seen{.task_start = task_start_,
                     .done = points,
                     .total = points > 0 ? task.points : 0,
                     .task_points = points,
                     .moved_at = moved_at_,
                     .batch_points = earlier_points_ + points,
                     .batch_cpu_seconds = earlier_cpu_ + task.cpu_share * spent_.computing,
                     .usage = usage(share),
                     .bytes_moved = std::fmax(task.resources.disk_bytes * share, 0),
                     .checkpoints = (share - execution_.from_share) * task.checkpoints >= 1};
    if (task.parts_are_phases && points > 0) {
        seen.done = shown * part_points;
        seen.total = part_points;
        seen.phase = {static_cast<std::uint32_t>(part.index), static_cast<std::uint32_t>(parts)};
    }
    return seen;
}

}  // namespace gruppetto::sim
