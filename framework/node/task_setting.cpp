#include "node/task_setting.hpp"

#include <sched.h>

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "probes/gpus.hpp"
#include "probes/host.hpp"
#include "probes/node_environment.hpp"
#include "probes/slurm.hpp"

namespace gruppetto {
namespace {

using MpiSetting = std::pair<std::string_view, std::string_view>;

// A task's mpirun would start on the whole allocation, which is taken, or go through srun and so
// leave the keeper's reach. These are for Open MPI 4 and 5, MPICH and Intel MPI.
constexpr std::array<MpiSetting, 5> stay_on_this_host{{{"OMPI_MCA_ras", "^slurm"},
                                                       {"PRTE_MCA_ras", "^slurm"},
                                                       {"HYDRA_RMK", "user"},
                                                       {"HYDRA_LAUNCHER", "fork"},
                                                       {"I_MPI_HYDRA_BOOTSTRAP", "fork"}}};

// It would also bind its ranks to the host's first cores, whichever CPUs the task was given.
constexpr std::array<MpiSetting, 5> stay_on_these_cpus{
    {{"OMPI_MCA_hwloc_base_binding_policy", "none"},
     {"PRTE_MCA_hwloc_default_binding_policy", "none"},
     {"HYDRA_BINDING", "none"},
     {"I_MPI_PIN", "off"},
     {"MV2_ENABLE_AFFINITY", "0"}}};

void keep_mpi_in_its_share(Environment& environment, const Share& share) {
    if (const std::string job{value_in(environment, "SLURM_JOB_ID").value_or("")}; !job.empty()) {
        set_in(environment, taken_job_variable, job);
        for (const auto& [name, value] : stay_on_this_host) set_in(environment, name, value);
        for (const std::string_view for_srun :
             {"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
              "I_MPI_HYDRA_RMK"}) {
            erase_from(environment, for_srun);
        }
    }
    // A worker that has the whole host has nothing to stay within.
    if (share.cpus.empty() && allowed_cpus().size() == host_cpus()) return;
    for (const auto& [name, value] : stay_on_these_cpus) {
        if (!share.cpus.empty() || !value_in(environment, name)) set_in(environment, name, value);
    }
}

}  // namespace

void limit_threads(Environment& environment, std::uint32_t threads) {
    const auto count_in = [&](const char* name) {
        return parse_count(value_in(environment, name).value_or("")).value_or(0);
    };
    const std::uint64_t of_openmp = count_in(thread_variables[0]);
    for (const char* const name : thread_variables) {
        const std::uint64_t own = count_in(name);
        if (own == 0 || own == of_openmp || own > threads)
            set_in(environment, name, std::to_string(threads));
    }
}

Environment task_environment(const Environment& of_run, const Share& share,
                             const Environment& own) {
    Environment environment = on_this_node(of_run, own);
    keep_mpi_in_its_share(environment, share);
    if (share.threads > 0) limit_threads(environment, share.threads);
    if (!share.gpus.empty()) confine_to_gpus(environment, share.gpus, own);
    return environment;
}

void confine_to_grant(Environment& environment, const Grant& grant, const CommandSetting& setting) {
    if (setting.limits_threads || !setting.hosts.empty()) {
        for (const auto& [name, value] : stay_on_these_cpus) set_in(environment, name, value);
    }
    if (grant.empty()) return;
    if (setting.limits_threads) limit_threads(environment, grant.cpus);
    if (setting.limits_gpus) {
        std::vector<std::string> gpus;
        for (const std::string& gpu : setting.gpus) {
            if (std::ranges::count(gpus, gpu) == 0) gpus.push_back(gpu);
        }
        confine_to_gpus(environment, gpus, Environment(environment));
    }
    try {
        bind_to({grant.bound_cpus, 0, {}}, 0);
    } catch (const std::system_error&) {
        return;  // they are another rank's, and a cpuset keeps this one from them
    }
}

void let_mpi_use_allocation(Environment& environment) {
    erase_from(environment, taken_job_variable);
    for (const auto& [name, value] : stay_on_this_host) {
        if (value_in(environment, name) == value) erase_from(environment, name);
    }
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
