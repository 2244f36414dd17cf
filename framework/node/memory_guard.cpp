#include "node/memory_guard.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "probes/memory.hpp"

namespace gruppetto {
namespace {

// The nearer a task is to its limit, the sooner it is looked at again.
constexpr double fastest_growth = 4e9;  // bytes a second
constexpr Seconds shortest_between_looks = 0.025;
constexpr Seconds longest_between_looks = 1;
constexpr double time_per_cost_of_look = 20;

}  // namespace

pid_t MemoryGuard::start(const std::function<pid_t()>& spawn) {
    if (!cgroup_ || !cgroup_->enter()) {
        cgroup_.reset();
        next_look_ = steady_now() + shortest_between_looks;
        return spawn();
    }
    try {
        const pid_t child = spawn();
        cgroup_->leave();
        return child;
    } catch (...) {
        cgroup_->leave();
        throw;
    }
}

bool MemoryGuard::look(Seconds now, ProcessTree& task) {
    if (now < next_look_) return false;
    const std::vector<ProcessInfo> processes = task.scan();
    std::uint64_t used = 0;
    for (const ProcessInfo& process : processes) used += process.resident_bytes;
    // That counts shared pages once for each process, and mapped files too.
    if (used > limit_) {
        used = 0;
        for (const ProcessInfo& process : processes)
            used += own_memory_of(process.pid).value_or(process.resident_bytes);
    }
    peak_ = std::max(peak_, used);
    is_over_ = used > limit_;
    const Seconds to_limit = static_cast<double>(limit_ - std::min(used, limit_)) / fastest_growth;
    const Seconds pause = std::max(to_limit, time_per_cost_of_look * (steady_now() - now));
    next_look_ =
        is_over_ ? never : now + std::clamp(pause, shortest_between_looks, longest_between_looks);
    return is_over_;
}

void MemoryGuard::report_in(keeper::Exit& exit) const {
    exit.is_out_of_memory = is_over_ || (cgroup_ && cgroup_->has_run_out());
    exit.peak_bytes = std::max({exit.peak_bytes, peak_, exit.is_out_of_memory ? limit_ : 0});
}

}  // namespace gruppetto
