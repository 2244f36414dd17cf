#include "worker/task_setting.hpp"

#include <sched.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "probes/slurm.hpp"

namespace gruppetto {

Environment task_environment(const Welcome& welcome, const Environment& own) {
    Environment environment = on_this_node(welcome.environment, own);
    // An mpirun inside a task would try to start on the whole allocation, which is taken, and hang.
    if (value_in(environment, "SLURM_JOB_ID")) {
        for (const std::string_view name : {"OMPI_MCA_ras", "PRTE_MCA_ras"})
            set_in(environment, name, "^slurm");
        set_in(environment, "HYDRA_RMK", "user");
    }
    const Share& share = welcome.share;
    if (share.threads > 0) set_in(environment, "OMP_NUM_THREADS", std::to_string(share.threads));
    if (!share.gpus.empty()) set_in(environment, "CUDA_VISIBLE_DEVICES", join(share.gpus, ","));
    return environment;
}

void bind_to(const Share& share, pid_t process) {
    if (share.cpus.empty()) return;
    const std::size_t sets =
        *std::max_element(share.cpus.begin(), share.cpus.end()) / CPU_SETSIZE + 1;
    std::vector<cpu_set_t> mask(sets);
    for (const std::uint32_t cpu : share.cpus)
        CPU_SET_S(cpu, sets * sizeof(cpu_set_t), mask.data());
    if (sched_setaffinity(process, sets * sizeof(cpu_set_t), mask.data()) != 0) {
        throw_errno("cannot bind tasks to their CPUs");
    }
}

}  // namespace gruppetto
