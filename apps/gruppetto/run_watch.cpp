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
    await_first_start();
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

void RunWatch::await_first_start() const {
    constexpr std::chrono::seconds time_to_start(3);
    std::error_code absent;
    while (!std::filesystem::exists(folder_.job_id(), absent) &&
           writer_of(folder_) == WriterState::none) {
        const auto changed = std::filesystem::last_write_time(folder_.journal(), absent);
        if (absent || std::chrono::abs(decltype(changed)::clock::now() - changed) > time_to_start ||
            TaskIndex(folder_).has_had_session())
            return;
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
