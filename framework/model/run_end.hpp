#pragma once

#include <cstdint>

namespace gruppetto {

// Why a session ended, as far as that decides whether another should follow by itself.
struct RunEnd {
    enum class Cause : std::uint8_t {
        finished,
        signal,
        drained,
        out_of_time,
        workers_lost,
        cannot_write,
        task_failed  // under --fail-fast
    };

    Cause cause = Cause::finished;
    bool made_progress = false;  // a task succeeded, or used up an attempt
    bool wants_requeue = false;
    bool hands_over = false;  // another job of its campaign is to go on

    bool operator==(const RunEnd&) const = default;
    void fields(auto& visit) { visit(cause, made_progress, wants_requeue, hands_over); }
};

}  // namespace gruppetto
