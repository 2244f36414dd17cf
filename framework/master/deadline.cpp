#include "master/deadline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/hints.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// Slurm counts whole seconds, and its answer takes a while to come.
constexpr Seconds least_move = 2;
constexpr Seconds patience_for_slurm = 1.5;

}  // namespace

Deadline::Deadline(const Plan& plan, Seconds now)
    : allocation_(plan.allocation),
      environment_(plan.environment),
      grace_(plan.grace),
      start_(now),
      walltime_end_(plan.options.walltime > 0 ? now + plan.options.walltime : never),
      last_step_(now),
      asked_at_(now) {
    const auto left = allocation_ ? slurm_time_left(*allocation_, plan.environment) : never;
    if (!left && walltime_end_ == never)
        say(fmt::format("warning: Slurm does not say when the job ends; --walltime{} would",
                        where_options_go()));
    set(now + left.value_or(never));
    if (allocation_) ask(now);  // the environment has the end as it was at the job's start
}

void Deadline::set(Seconds job_end) {
    job_end_ = job_end;
    const Seconds end = std::min(walltime_end_, job_end_);
    const Seconds length = end - start_;
    time_ = end - std::min(std::clamp(length / 20, 5.0, 60.0) + grace_, length / 4);
}

// The thread is left to itself, so that a controller which does not answer cannot hold up the end.
void Deadline::ask(Seconds now) {
    asked_at_ = now;
    std::packaged_task question([job = *allocation_, environment = environment_] {
        return ask_time_left(job, environment);
    });
    auto answer = question.get_future();
    try {
        std::thread(std::move(question)).detach();
        answer_ = std::move(answer);
    } catch (const std::system_error&) {
        return;  // no thread is to be had now, and the deadline stands
    }
}

bool Deadline::follow(Seconds now) {
    if (!allocation_) return false;
    const bool was_paused = now - std::exchange(last_step_, now) > least_move;
    // Limits are changed mostly soon after the start, or shortly before the end.
    const Seconds period = std::clamp(std::min((now - start_) / 2, (time_ - now) / 8), 5.0, 120.0);
    // An answer from before a pause is out of date.
    if (was_paused || (!answer_.valid() && now - asked_at_ > period)) ask(now);
    if (!answer_.valid() || answer_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
        return false;
    const std::optional<Seconds> left = answer_.get();
    // A job that never had a limit may have been given an end through its environment.
    has_had_limit_ = has_had_limit_ || left.value_or(never) < never;
    if (!left || !has_had_limit_ || !(std::abs(asked_at_ + *left - job_end_) > least_move))
        return false;
    set(asked_at_ + *left);
    return true;
}

bool Deadline::allow_for(Seconds grace) {
    if (std::exchange(grace_, grace) == grace) return false;
    set(job_end_);
    return true;
}

bool Deadline::confirm(Seconds now) {
    if (!allocation_ || walltime_end_ <= job_end_) return true;
    if (now - last_step_ > least_move) return false;  // paused since the last step
    if (answer_.valid()) return now > asked_at_ + patience_for_slurm;
    if (now <= asked_at_ + patience_for_slurm) return true;
    ask(now);
    return false;
}

}  // namespace gruppetto
