#include "adaptive/path_placement.hpp"

#include <algorithm>

namespace gruppetto::adaptive {
namespace {

// A worker's speed is known only roughly, and a task that cannot be copied has no second chance.
constexpr double margin_with_copies = 1.25;
constexpr double margin_without_copies = 2;

}  // namespace

double PathPlacement::speed_of(const Work& work, const Worker& worker) const {
    return std::min<double>(forecast_.of(work.step).speed(worker.id), worker.known_speed());
}

void PathPlacement::plan(const FarmState& state) {
    queue_.clear();
    planned_at_ = state.now;
    const Backlog& backlog = state.backlog;
    if (!backlog.has_queued()) return;
    has_slow_workers_ = std::ranges::any_of(state.workers.all(), [&](const Worker& worker) {
        return worker.usable() &&
               speed_of(backlog.next(), worker) < slow_speed * forecast_.job().good_speed;
    });
    if (!has_slow_workers_) return;
    for (const auto& [step, queue] : backlog.queues()) {
        for (const Work& work : queue.ranges)
            queue_.push_back({work.precedence,
                              forecast_.of(step).likely_work(work) * state.width_of(work),
                              work.tasks.count});
    }
    std::ranges::sort(queue_, std::greater{}, &Queued::precedence);
    Seconds sum = 0;
    for (Queued& queued : queue_) {
        const Seconds each = queued.work_before;
        queued.work_before = sum + each * static_cast<double>(queued.tasks - 1);
        sum = queued.work_before + each;
    }
}

double PathPlacement::slowness_for(const FarmState& state, const Work& work,
                                   const Worker& worker) const {
    const JobOutlook& job = forecast_.job();
    const double speed = speed_of(work, worker);
    if (speed >= slow_speed * job.good_speed) return 1;
    const double slowness = job.good_speed / speed;
    if (queue_.empty()) return never;

    const Seconds usual = forecast_.of(work.step).likely_work(work);
    // What it does of a task that can be moved is not lost.
    const bool can_move = work.restarts() || state.checkpoints.are_made_by(work.step);
    const double margin = can_move                    ? 1
                          : state.is_idempotent(work) ? margin_with_copies
                                                      : margin_without_copies;
    const Seconds here = state.now - planned_at_ + margin * usual / speed;
    // Of tasks that are equal in this, it might as well be the last.
    const auto behind =
        std::ranges::upper_bound(queue_, work.precedence, std::greater{}, &Queued::precedence);
    const Seconds before = behind == queue_.begin() ? 0 : std::prev(behind)->work_before;
    const Seconds elsewhere = before / job.capacity + usual / job.good_speed;
    if (here <= elsewhere || (work.path_after == 0 && here <= job.end_in)) return slowness;
    return never;
}

}  // namespace gruppetto::adaptive
