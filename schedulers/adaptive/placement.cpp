#include "adaptive/placement.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/draws.hpp"

namespace gruppetto::adaptive {
namespace {

// With time for a task so many times its likely length, a slow worker takes it in its turn.
constexpr double ample_time = 20;
// Faster hardware sets the pace once it has this share of the farm's capacity.
constexpr double share_of_fast_hardware = 0.25;
constexpr std::uint64_t nearby_tasks = 12;  // at the front of the queue, among which one is drawn
constexpr std::size_t most_workers_counted = 4096;  // a larger farm is sampled
constexpr int halvings = 16;  // in the search for the time at which the queue is done

struct Slot {
    Seconds free_in = 0;
    Seconds task_length = 0;
};

// The earliest time by which the slots can have finished so many whole tasks.
Seconds time_for_tasks(const std::vector<Slot>& slots, double tasks) {
    double rate = 0;
    Seconds enough = never;
    for (const Slot& slot : slots) {
        rate += 1 / slot.task_length;
        enough = std::min(enough, slot.free_in + tasks * slot.task_length);
    }
    if (enough == never) return never;
    Seconds too_little = tasks / rate;
    for (int round = 0; round < halvings; ++round) {
        const Seconds middle = std::sqrt(too_little * enough);
        double finished = 0;
        for (const Slot& slot : slots)
            finished += std::floor(std::max(middle - slot.free_in, 0.0) / slot.task_length);
        (finished >= tasks ? enough : too_little) = middle;
    }
    return enough;
}

}  // namespace

void Placement::plan(const FarmState& state, Proposals& core) {
    if (!state.backlog.has_queued()) return readmit_all(core, "the queue is empty");
    find_slow_workers(state);
    if (!slow_.empty()) queue_done_at_ = state.now + time_to_finish_queue(state);
    std::erase_if(held_back_, [&](WorkerId worker) {
        if (choose(state, worker) == Choice::nothing) return false;
        core.readmit(worker, "there is time for it after all");
        return true;
    });
}

void Placement::find_slow_workers(const FarmState& state) {
    const StepForecast& step = forecast_.of(state.backlog.next().step);
    const JobOutlook& job = forecast_.job();
    double fast_capacity = 0;
    double slowest_fast = never;
    for (const Worker& worker : state.workers.all()) {
        if (worker.probe_speed <= 1) continue;
        const double speed = std::min<double>(step.sure_speed(worker.id), worker.probe_speed);
        if (!worker.usable() || slow_speed * speed < job.good_speed) continue;
        fast_capacity += speed;
        slowest_fast = std::min(slowest_fast, speed);
    }
    const double pace =
        fast_capacity > share_of_fast_hardware * job.capacity ? slowest_fast : job.good_speed;
    slow_.clear();
    seemed_slow_.clear();
    for (const Worker& worker : state.workers.all()) {
        if (worker.seems_slow()) seemed_slow_.insert(seemed_slow_.end(), worker.id);
        if (worker.contact == Contact::heard && step.speed(worker.id) < slow_speed * pace)
            slow_.insert(slow_.end(), worker.id);
    }
}

// Using a slow worker gains the job a task's work over the farm's capacity, and risks about the
// task's time on that worker. So the chance of its being late may be the ratio of the two. A task
// that can be copied needs no margin, as a copy would take over.
double Placement::margin_for(const FarmState& state, double speed) const {
    if (state.settings.idempotent) return 1;
    const Work& last = state.backlog.next_ranges().back();
    return forecast_.of(last.step).margin_for(std::min(speed / forecast_.job().capacity, 0.5),
                                              last);
}

// As if the queue held only tasks like its last, and each went where it would end first.
Seconds Placement::time_to_finish_queue(const FarmState& state) const {
    const Work& last = state.backlog.next_ranges().back();
    const StepForecast& step = forecast_.of(last.step);
    const Seconds work = step.likely_work(last);
    const std::vector<Worker>& workers = state.workers.all();
    const std::vector<std::size_t> sample = spread_sample(workers.size(), most_workers_counted);
    const double share = static_cast<double>(sample.size()) / static_cast<double>(workers.size());
    std::vector<Slot> slots;
    for (const std::size_t number : sample) {
        const Worker& worker = workers[number];
        if (!worker.usable() && !held_back_.contains(worker.id)) continue;
        if (worker.contact != Contact::heard) continue;
        const double speed = step.speed(worker.id);
        Slot slot{0, work / speed * (slow_.contains(worker.id) ? margin_for(state, speed) : 1)};
        if (const Attempt* const attempt = state.attempts.first_on(worker.id);
            attempt != nullptr && attempt->is_live())
            slot.free_in = forecast_.of(*attempt).outlook(state, *attempt).left;
        slots.push_back(slot);
    }
    return time_for_tasks(slots,
                          std::max(std::round(share * forecast_.job().queued_work / work), 1.0));
}

Placement::Choice Placement::choose(const FarmState& state, WorkerId worker) const {
    if (!slow_.contains(worker)) return Choice::next_task;
    const Work& next = state.backlog.next();
    const StepForecast& step = forecast_.of(next.step);
    const double speed = step.speed(worker);
    const Seconds time = queue_done_at_ - state.now;
    const auto fits = [&](const Work& work, double margin) {
        return step.likely_work(work) * margin / speed <= time;
    };
    // A guess must be tested on a fair sample of tasks. The next is not always one: in a list with
    // a rhythm, whoever ends a long task may be just in time for the next long one.
    if (step.sure_speed(worker) >= slow_speed && speed < slow_speed)
        return step.likely_work(next) * (1 / speed - 1) <= time ? Choice::task_nearby
                                                                : Choice::nothing;
    const double margin = margin_for(state, speed);
    // A task that reports progress and can be copied soon shows if it is longer than it seemed.
    const bool is_watched = state.settings.idempotent && step.rates().usual() > 0;
    if (fits(next, is_watched ? 1 : ample_time * margin)) return Choice::next_task;
    if (fits(state.backlog.next_ranges().back(), margin)) return Choice::last_task;
    // What it does of a task that can be moved is not lost.
    const bool is_needed = state.backlog.queued_tasks() >= state.workers.idle().size();
    return state.checkpoints.are_made_by(next.step) && is_needed ? Choice::last_task
                                                                 : Choice::nothing;
}

void Placement::before_dispatch(const FarmState& state, Proposals& core) {
    if (slow_.empty()) return;
    std::vector<WorkerId> slow_and_idle;
    for (const Workers::IdleKey& idle : state.workers.idle()) {
        if (slow_.contains(idle.id)) slow_and_idle.push_back(idle.id);
    }
    for (const WorkerId worker : slow_and_idle) {
        if (!state.backlog.has_queued()) return;
        const Choice choice = choose(state, worker);
        if (choice == Choice::last_task) core.place_last(worker);
        if (choice == Choice::task_nearby)
            core.place_ahead(worker, Draws{index_of(state.attempts.next_id())}.below(nearby_tasks));
        if (choice == Choice::nothing && core.exclude(worker, never, "it would finish them late"))
            held_back_.insert(worker);
    }
}

void Placement::readmit_all(Proposals& core, const char* reason) {
    for (const WorkerId worker : std::exchange(held_back_, {})) core.readmit(worker, reason);
}

}  // namespace gruppetto::adaptive
