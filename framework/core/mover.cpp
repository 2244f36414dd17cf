#include "core/mover.hpp"

#include <algorithm>

namespace gruppetto {
namespace {

constexpr double time_per_cost_of_saving = 200;  // so that saving takes half a percent of the time
constexpr Seconds masters_time_per_save = 200e-6;
constexpr Seconds longest_between_cheap_saves = 300;

}  // namespace

// The first save is at once, to learn its cost. After that, a tenth of the task's age is at risk,
// or less as the deadline nears.
void Mover::save_if_due(Attempt& attempt) {
    state_.checkpoints.note_step(attempt.work.step);
    if (attempt.state() != AttemptState::running) return;
    if (const Checkpoint* const last = state_.checkpoints.of(attempt.task())) {
        const auto workers = static_cast<double>(state_.workers.enrolled());
        const Seconds cost = std::max(last->cost, masters_time_per_save * workers);
        const Seconds usual =
            std::max({time_per_cost_of_saving * cost, 10 * state_.settings.timing.heartbeat_period,
                      std::min(attempt.report->age / 10, longest_between_cheap_saves)});
        const Node& node = state_.nodes[state_.workers[attempt.worker].node];
        const Seconds before_deadline =
            std::max(std::min(state_.deadline, node.deadline) - state_.now, 10 * cost);
        const Seconds unsaved = state_.now - std::max(attempt.saved_at, attempt.dispatched);
        if (unsaved < std::min(usual, before_deadline)) return;
    }
    Attempts::begin_saving(attempt);
    orders_.emplace_back(Tell{attempt.worker, Save{attempt.id}});
}

bool Mover::saved(Attempt& attempt, const Saved& saved) {
    if (!attempt.is_live() || attempt.work.tasks.count != 1) return false;
    Attempts::end_saving(attempt);
    attempt.saved_at = state_.now;
    const Checkpoint* const last = state_.checkpoints.of(attempt.task());
    const bool is_behind_its_rival =
        last != nullptr && state_.attempts.is_racing(attempt) && saved.points < last->points;
    if (is_behind_its_rival) return false;
    if (!attempt.is_continued) attempt.kept_until = state_.now - saved.age;
    state_.checkpoints.keep(attempt.task(),
                            {saved.points, saved.cost, saved.has_folder, attempt.id});
    orders_.emplace_back(KeepState{attempt.task()});
    return true;
}

void Mover::halt(Attempt& attempt, Seconds patience) {
    state_.attempts.begin_halting(attempt, std::nullopt);
    orders_.emplace_back(Tell{attempt.worker, Save{attempt.id, true, patience}});
}

void Mover::start_move(Attempt& attempt, Move move) {
    state_.attempts.set_straggler(attempt, false);
    state_.attempts.begin_halting(attempt, std::move(move));
    orders_.emplace_back(Tell{attempt.worker, Save{attempt.id, true}});
}

// The target may have become busy or silent meanwhile, and then the task goes through the queue.
void Mover::continue_elsewhere(const Attempt& attempt, const Work& work) {
    const std::optional<Move> move = state_.attempts.take_move(attempt);
    if (!move || !state_.starts_tasks()) return state_.backlog.put_back(work);
    const Worker& target = state_.workers[move->target];
    Attempt* const other =
        target.attempts.size() == 1 ? &state_.attempts[target.attempts[0]] : nullptr;
    const bool swaps =
        other != nullptr && move->swaps && !state_.pools.is_packing() && state_.can_move(*other);
    const bool arrives =
        target.usable() && (swaps || target.attempts.empty()) && state_.has_room_for(work, target);
    orders_.emplace_back(Decision{.time = state_.now,
                                  .action = Action::move,
                                  .worker = attempt.worker,
                                  .reason = move->reason,
                                  .task = work.tasks.first,
                                  .target = arrives ? target.id : WorkerId::none,
                                  .evidence = move->evidence});
    if (!arrives) return state_.backlog.put_back(work);
    if (swaps && state_.workers[attempt.worker].usable())
        start_move(*other, {attempt.worker, "it has the most time to spare"});
    dispatcher_.assign(target.id, work);
}

}  // namespace gruppetto
