#include "node/runner_handle.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "probes/host.hpp"

namespace gruppetto {

const std::vector<ProcessInfo>& RunnerHandle::processes() const {
    parts_.processes.expire();
    return parts_.processes.family(keeper().pid()).processes;
}

Seconds RunnerHandle::measure(Usage& usage) {
    const auto& [processes, have_slept] = parts_.processes.family(keeper().pid());
    usage = have_slept && meter_.has_looked() ? meter_.skip(steady_now())
                                              : meter_.look(steady_now(), processes);
    Seconds cpu_seconds = 0;
    unsigned most_threads = 0;
    unsigned runnable = 0;
    for (const ProcessInfo& process : processes) {
        cpu_seconds += process.cpu_seconds;
        most_threads = std::max(most_threads, process.threads);
        runnable += process.state == 'R' ? 1 : 0;
    }
    // A shell and the program that it is starting are both runnable for a moment.
    const unsigned wanted = std::max(most_threads, runnable > 2 ? runnable : 1);
    if (wanted > most_threads_seen_ && !has_own_binding_) {
        most_threads_seen_ = wanted;
        const CpuList cpus = allowed_cpus();
        if (wanted > cpus.size() && cpus.size() < host_cpus()) {
            notice({"binding",
                    fmt::format("a task runs {} threads, but its worker is bound to {} ({}); give "
                                "mpirun --bind-to none, or --map-by slot:PE={}",
                                wanted, counted(cpus.size(), "CPU"), format_cpus(cpus), wanted)});
        }
    }
    return cpu_seconds;
}

}  // namespace gruppetto
