#include "master/placement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {

Share Placement::take(int rank, const Hello& hello) {
    const std::size_t cpus = hello.cpus.size();
    const bool launcher_bound_it = cpus < hello.host_cpus;
    if (cpus_per_task_ > cpus && (launcher_bound_it || !cpus_granted_)) {
        throw UsageError(
            fmt::format("--cpus-per-task {} is more than there is: rank {} on {} may use {}{}",
                        cpus_per_task_, rank, printable(hello.host), counted(cpus, "CPU"),
                        launcher_bound_it ? "; if mpirun or srun starts the ranks, give mpirun "
                                            "--bind-to none, or srun --cpus-per-task"
                                          : ""));
    }
    Share share;
    share.threads = static_cast<std::uint32_t>(cpus_per_task_);
    std::size_t& cpus_taken = cpus_taken_[{hello.host, hello.cpus}];
    while (share.cpus.size() < std::min(cpus_per_task_, cpus)) {
        share.cpus.push_back(hello.cpus[cpus_taken++ % cpus]);
    }
    if (cpus_taken > cpus) crowded_host_ = hello.host;

    std::size_t& gpus_taken = gpus_taken_[{hello.host, hello.gpus}];
    if (gpus_taken + gpus_per_task_ > hello.gpus.size()) {
        throw UsageError(fmt::format(
            "--gpus-per-task {} is more than there is: {} has {}, and its workers need at least {}",
            gpus_per_task_, printable(hello.host), counted(hello.gpus.size(), "GPU"),
            gpus_taken + gpus_per_task_));
    }
    while (share.gpus.size() < gpus_per_task_) share.gpus.push_back(hello.gpus[gpus_taken++]);
    return share;
}

}  // namespace gruppetto
