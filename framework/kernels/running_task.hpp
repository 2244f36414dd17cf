// The task that this process runs, for code that is handed no Task: C and Fortran kernels, and the
// hooks of instrumented functions.
#pragma once

#include <gruppetto/task.hpp>

namespace gruppetto::detail {

struct RunningTask {
    static Task* task;  // null outside a kernel

    static bool wants_state() {
        return task != nullptr && task->gauge_->wants_checkpoint.load(std::memory_order_relaxed);
    }
    static std::optional<std::string_view> restored_state() { return task->restored_state(); }
    static void offer(std::string_view state);
    // `save` is called only if the state is wanted after all.
    static void offer(void (*save)(std::string&, const void*), const void* state) {
        task->offer(save, state);
    }
    static std::atomic<std::uint64_t>* claim_counter() noexcept;
};

}  // namespace gruppetto::detail
