#include "run_watch.hpp"

#include <algorithm>

#include "record/run_claim.hpp"
#include "record/task_index.hpp"
#include "submitted_job.hpp"

namespace gruppetto {

bool RunWatch::may_go_on() const {
    const WriterState master = writer_of(folder_);
    if (master > WriterState::silent || live_job_of(folder_)) return true;
    if (master == WriterState::silent) return !has_surely_ended(folder_);
    await_start();
    // A job may have begun and ended in between.
    return writer_of(folder_) > WriterState::silent;
}

bool RunWatch::pause(Seconds longest) {
    const Seconds waited = steady_now() - start_;
    // Judging may mean asking Slurm's controller, or watching a master on another host.
    if (steady_now() >= judge_at_) {
        if (!may_go_on()) return false;
        judge_at_ = steady_now() + std::clamp(waited / 30, 1.0, 30.0);
    }
    sleep_for(std::clamp(waited / 30, 0.02, longest));
    return true;
}

void RunWatch::await_start() const {
    constexpr Seconds time_to_start = 2;
    const auto may_yet_start = [this] {
        return steady_now() < start_ + time_to_start && writer_of(folder_) == WriterState::none;
    };
    std::error_code absent;
    if (!may_yet_start() || std::filesystem::exists(folder_.job_id(), absent) ||
        !std::filesystem::exists(folder_.journal(), absent))
        return;
    for (TaskIndex index(folder_); may_yet_start(); index.catch_up()) {
        if (index.has_had_session() && index.count(TaskStatus::unfinished) == 0) return;
        sleep_for(0.05);
    }
}

bool RunWatch::await_tasks_of_job() {
    std::error_code absent;
    while (std::filesystem::exists(folder_.job_tasks(), absent) && pause()) {
    }
    return std::filesystem::exists(folder_.journal(), absent);
}

void RunWatch::outlast_doubt() const {
    constexpr Seconds longest_doubt = 0.7;
    if (is_claimed(folder_)) sleep_for(longest_doubt);
}

}  // namespace gruppetto
