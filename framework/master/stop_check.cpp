#include "master/stop_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {

StopCheck::StopCheck(const Plan& plan, Run& run)
    : run_(run), deadline_(plan, run.recorder().now()), ends_run_(!plan.campaign) {
    if (ends_run_) run.core().set_deadline(deadline_.time());
}

void StopCheck::follow_deadline() {
    const bool has_more_grace = deadline_.allow_for(run_.state().settings.grace);
    if ((deadline_.follow(run_.recorder().now()) || has_more_grace) && ends_run_ &&
        !run_.is_closed())
        run_.apply(
            [&](MasterCore& core, Seconds now) { core.move_deadline(now, deadline_.time()); });
}

bool StopCheck::time_is_up() {
    const Seconds now = run_.recorder().now();
    return now >= deadline_.time() && deadline_.confirm(now);
}

void StopCheck::note(const Hindrance& hindrance) {
    last_hindrance_ = printable(hindrance.cause, 4096);
    ++hindrances_in_a_row_;
    if (hindrance.stops_run) {
        no_room_ = last_hindrance_;
    } else {
        run_.recorder().notice(
            {last_hindrance_, fmt::format("worker {} rests, and its task runs again: {}",
                                          number_of(hindrance.worker), hindrance.cause)});
    }
}

void StopCheck::review(Completion& completion) {
    Ending& ending = completion.ended.ending;
    // The disk may not have looked full to this worker: the folders of stopped tasks are removed.
    if (no_room_ && ending == Ending::failed) ending = Ending::stopped;
    if (ending != Ending::stopped) hindrances_in_a_row_ = 0;
}

std::optional<StopReason> StopCheck::cannot_write() {
    const auto failure = no_room_ ? no_room_ : run_.recorder().failure();
    if (!failure) return std::nullopt;
    return StopReason{RunEnd::Cause::cannot_write, "stopping: " + *failure};
}

bool StopCheck::all_are_hindered() const {
    const FarmState& state = run_.state();
    const auto is_running = [](const auto& attempt) { return attempt.second.report.has_value(); };
    return hindrances_in_a_row_ > 0 && hindrances_in_a_row_ >= state.workers.not_lost() &&
           std::ranges::none_of(state.attempts.all(), is_running);
}

std::optional<StopReason> StopCheck::cannot_finish() {
    using Cause = RunEnd::Cause;
    if (!run_.has_job()) return std::nullopt;
    const FarmState& state = run_.state();
    const Seconds now = run_.recorder().now();
    const std::optional<Cause> cause = run_.core().reason_to_stop();
    if (cause == Cause::task_failed) return StopReason{*cause, "stopping at the first failure"};
    if (time_is_up()) return StopReason{Cause::out_of_time, "stopping: the time is up"};
    if (cause == Cause::out_of_time && deadline_.confirm(now)) {
        const Work& smallest = state.backlog.postponed().begin()->second.front();
        return StopReason{
            *cause,
            fmt::format("stopping: the waiting tasks take about {} each, and {} is left for "
                        "them",
                        format_duration(state.planned_seconds(smallest)),
                        format_duration(state.deadline - now))};
    }
    if (cause == Cause::workers_lost && state.workers.not_lost() > 0) {
        const Work& work =
            state.backlog.has_queued() ? state.backlog.next() : state.backlog.retries().front();
        return StopReason{
            *cause, fmt::format("stopping: no node that is left can hold task {}, which needs {}",
                                run_.label_of(work.tasks.first), describe(work.shape()))};
    }
    if (cause == Cause::workers_lost) return StopReason{*cause, "stopping: every worker is lost"};
    if (all_are_hindered())
        return StopReason{Cause::workers_lost,
                          "stopping: no worker can run tasks: " + last_hindrance_};
    if (cause == Cause::drained) return StopReason{*cause, "drained"};
    return std::nullopt;
}

}  // namespace gruppetto
