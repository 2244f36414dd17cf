#include "adaptive/rescues.hpp"

#include <algorithm>
#include <tuple>

namespace gruppetto::adaptive {
namespace {

// Another attempt must be forecast to need no more than this share of the time that is left.
constexpr double worthwhile = 0.9;
// Until its speed is steady, a late start alone can make a task look half as fast. So its time left
// must be this many times its whole work.
constexpr double telling_at_once = 3;
// A task that was no faster elsewhere must fall behind by this factor again.
constexpr double worse_again = 2;
// An unlucky attempt is replaced ahead of the queue if it still needs this many fresh ones.
constexpr double attempts_to_free_worker = 2;
constexpr int most_targets_compared = 16;
constexpr double clearly_faster = 1.1;

bool goes_on_elsewhere(const FarmState& state, const TaskForecast& task) {
    return state.can_move(*task.attempt) && task.left != never && !task.attempt->overdue;
}

}  // namespace

void Rescues::plan(const FarmState& state, const std::vector<TaskForecast>& tasks) {
    wishes_.clear();
    for (const TaskForecast& task : tasks) {
        if (const auto motive = motive_for(state, task))
            wishes_.push_back(
                {*motive, state.attempts.racers(*task.attempt), task.attempt->id, task});
    }
    std::ranges::sort(wishes_, {}, [](const Wish& wish) {
        const double urgency = wish.motive == Motive::bet ? wish.task.lateness : wish.task.left;
        return std::tuple(wish.motive, wish.racers, -urgency, wish.attempt);
    });
}

std::optional<Rescues::Motive> Rescues::motive_for(const FarmState& state,
                                                   const TaskForecast& task) const {
    const Attempt& attempt = *task.attempt;
    const bool on_slow_worker = forecast_.of(attempt).sure_speed(attempt.worker) < slow_speed;
    const bool is_watched = attempt.report || (on_slow_worker && attempt.work.tasks.count == 1);
    if (!is_watched || state.attempts.racers(attempt) >= most_racers) return std::nullopt;
    const bool is_as_expected =
        attempt.is_halting() ||
        (races_.is_long(attempt.task()) && task.left < worse_again * task.work_left / slow_speed);
    if (is_as_expected && !attempt.overdue) return std::nullopt;
    if (frees_worker(state, task)) return Motive::frees_worker;

    const bool is_telling =
        task.measured && (task.speed_is_steady || task.left > telling_at_once * task.work);
    if ((is_telling || on_slow_worker) && (is_critical(task) || holds_up_children(task)))
        return Motive::delays_end;
    // Without --idempotent a copy is refused, and the user is told. That is not for a mere
    // suspicion.
    const bool may_act =
        state.is_idempotent(attempt.work) || attempt.stalled || goes_on_elsewhere(state, task);
    const bool is_late = attempt.overdue || task.lateness > (saves_energy_ ? very_late : 1);
    return may_act && is_late ? std::optional(Motive::bet) : std::nullopt;
}

bool Rescues::is_critical(const TaskForecast& task) const {
    return task.left_at_worst + forecast_.path_after(task.attempt->work) >
           tolerated_delay * forecast_.job().end_in;
}

// Off the longest path, it may still keep a wide step from starting while workers idle.
bool Rescues::holds_up_children(const TaskForecast& task) const {
    return task.attempt->work.path_after > 0 &&
           task.left > forecast_.job().queue_empty_in + task.work;
}

bool Rescues::frees_worker(const FarmState& state, const TaskForecast& task) const {
    const Attempt& attempt = *task.attempt;
    const ProgressRates& rates = forecast_.of(attempt).rates();
    return task.speed_is_steady && attempt.report->phase.count == 1 &&
           rates.slowness_may_be_luck() && !rates.is_proven_slow(attempt.worker) &&
           state.backlog.has_queued() && task.left > attempts_to_free_worker * task.work &&
           state.is_idempotent(attempt.work) && !state.can_move(attempt);
}

// Queued tasks go first, unless waiting for them would delay the end.
bool Rescues::waits_for_queue(const FarmState& state, const Wish& wish, Seconds work) const {
    const JobOutlook& job = forecast_.job();
    if (!state.backlog.has_queued() || wish.motive == Motive::frees_worker) return false;
    // With no worker idle, one that is on trial may be all that can end the hang.
    if (job.stands_still && (wish.task.left == never || state.workers.idle().empty())) return false;
    // It went before all that is queued once, and its children still wait for it.
    if (wish.motive == Motive::delays_end && wish.task.attempt->work.path_after > 0 &&
        is_critical(wish.task))
        return false;
    const bool is_weak =
        wish.motive == Motive::bet && wish.task.lateness < very_late && !wish.task.attempt->overdue;
    return is_weak || work / job.good_speed < job.queue_empty_in;
}

void Rescues::carry_out(const FarmState& state, Proposals& core) {
    for (; !wishes_.empty(); wishes_.pop_front()) {
        const Wish& wish = wishes_.front();
        if (state.attempts.find(wish.attempt) == nullptr) continue;
        const Attempt& attempt = *wish.task.attempt;
        const Seconds work = goes_on_elsewhere(state, wish.task)
                                 ? wish.task.work_left + Moves::cost(state, attempt)
                                 : wish.task.work;
        if (waits_for_queue(state, wish, work)) return;
        const WorkerId target = best_target(state, attempt);
        // A narrower task may still find room.
        if (target == WorkerId::none && state.pools.is_packing()) continue;
        if (target == WorkerId::none) return;
        if (wish.motive == Motive::bet) {
            bet_on(state, wish, target, core);
        } else {
            rescue(state, wish, target, work, core);
        }
    }
}

void Rescues::rescue(const FarmState& state, const Wish& wish, WorkerId target, Seconds work,
                     Proposals& core) {
    const TaskForecast& task = wish.task;
    const Attempt& attempt = *task.attempt;
    const StepForecast& step = forecast_.of(attempt);
    const Seconds there = work / step.speed(target);
    const bool moves = goes_on_elsewhere(state, task);
    const Seconds here = moves ? task.left : task.left_at_worst;
    if (there > worthwhile * here) return;
    Proposal proposal{moves ? Action::move : Action::copy,
                      attempt.id,
                      target,
                      task.measured ? "it would delay the job's end"
                                    : "its worker is slow, and it may delay the job's end",
                      {.fence = there, .value = here},
                      wish.racers + 1};
    if (moves) {
        // A task that is still loading its state looks late too, and would be moved on and on.
        if (step.speed(target) > clearly_faster * step.speed(attempt.worker))
            moves_.propose(state, proposal, core);
        return;
    }
    if (saves_energy_ && task.speed_is_steady && wish.racers == 1 && attempt.number == 1)
        proposal.action = Action::rerun;
    core.propose(proposal);
}

void Rescues::bet_on(const FarmState& state, const Wish& wish, WorkerId target, Proposals& core) {
    const TaskForecast& task = wish.task;
    const Attempt& attempt = *task.attempt;
    const double speed = forecast_.of(attempt).speed(target);
    // An overdue task cannot wait for a better worker: an idle one's record never improves.
    if (speed < slow_speed && (!attempt.overdue || task.work / speed > worthwhile * task.left))
        return;
    Proposal proposal{
        Action::copy,
        attempt.id,
        target,
        attempt.stalled ? "it has stalled" : "it is older than most of its peers became",
        {.median = task.work, .value = task.age},
        wish.racers + 1};
    // A move loses no work, so it is no bet.
    if (goes_on_elsewhere(state, task)) {
        proposal.action = Action::move;
        if (forecast_.of(attempt).speed(attempt.worker) < slow_speed * speed ||
            (attempt.number == 1 && task.lateness > very_late))
            moves_.propose(state, proposal, core);
        return;
    }
    const AttemptId copy = state.attempts.next_id();
    if (bets_.allows(state, task) && core.propose(proposal)) bets_.make(state, task, copy);
}

// Among the first few, as the core's order of idle workers knows nothing of steps.
WorkerId Rescues::best_target(const FarmState& state, const Attempt& attempt) const {
    const StepForecast& step = forecast_.of(attempt);
    WorkerId best = state.backup_target(attempt);
    int compared = 0;
    for (const Workers::IdleKey& idle : state.workers.idle()) {
        if (best == WorkerId::none || idle.flagged || ++compared > most_targets_compared) break;
        if (state.workers[idle.id].failures_in_a_row == 0 &&
            state.has_room_for(attempt.work, state.workers[idle.id]) &&
            step.speed(idle.id) > clearly_faster * step.speed(best))
            best = idle.id;
    }
    return best;
}

}  // namespace gruppetto::adaptive
