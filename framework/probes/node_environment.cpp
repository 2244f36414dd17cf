#include "probes/node_environment.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

// Whether Slurm, a launcher or a shell sets this variable while starting a process. A change in it
// then says nothing about the node.
bool changes_on_the_way(std::string_view entry) {
    return starts_with_any(entry, {"SLURM",      "SRUN_",
                                   "OMPI_",      "OPAL_",
                                   "ORTE_",      "PRTE_",
                                   "PMI",        "HYD",
                                   "I_MPI_",     "MPI",
                                   "BASH",       "SHELLOPTS=",
                                   "PWD=",       "OLDPWD=",
                                   "SHLVL=",     "_=",
                                   "IFS=",       "PS4=",
                                   "PATH=",      "LD_LIBRARY_PATH=",
                                   "GRUPPETTO_", "HWLOC_PLUGINS_PATH="});
}

}  // namespace

Environment on_guest(Environment environment, const Environment& own) {
    const auto is_local = [](std::string_view entry) {
        return !entry.starts_with("SLURM_CONF=") &&
               starts_with_any(
                   entry, {"SLURM_", "SLURMD_", "SRUN_", "TMPDIR=", "CUDA_VISIBLE_DEVICES=",
                           "ROCR_VISIBLE_DEVICES=", "ZE_AFFINITY_MASK=", "GPU_DEVICE_ORDINAL="});
    };
    std::erase_if(environment, is_local);
    std::ranges::copy_if(own, std::back_inserter(environment), is_local);
    if (value_in(environment, "HOSTNAME")) set_in(environment, "HOSTNAME", host_name());
    return environment;
}

Environment on_this_node(Environment environment, const Environment& own) {
    const auto node = value_in(own, "SLURMD_NODENAME");
    if (value_in(environment, "SLURM_JOB_ID") && value_in(environment, "HOSTNAME"))
        set_in(environment, "HOSTNAME", node ? std::string(*node) : host_name());
    if (!node) return environment;

    // A prolog may set any variable, such as a scratch folder. It has done so on the first node
    // too, unless the environment comes from the shell of salloc.
    const bool has_met_prolog = value_in(environment, "SLURMD_NODENAME").has_value();
    for (const std::string_view entry : own) {
        const std::string_view name = entry.substr(0, entry.find('='));
        if (name == entry || name == "HOSTNAME" || changes_on_the_way(entry)) continue;
        const std::string_view value = entry.substr(name.size() + 1);
        const auto before = value_in(environment, name);
        if (before ? *before != value : !has_met_prolog) set_in(environment, name, value);
    }

    const auto take = [&](std::string_view name) {
        erase_from(environment, name);
        if (const auto value = value_in(own, name)) set_in(environment, name, *value);
    };
    for (const std::string_view name :
         {"SLURMD_NODENAME", "SLURM_NODEID", "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE",
          "SLURM_TOPOLOGY_ADDR", "SLURM_TOPOLOGY_ADDR_PATTERN", "TMPDIR", "CUDA_VISIBLE_DEVICES",
          "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"}) {
        take(name);
    }
    // Take these only under srun, where they number the ranks. Under mpirun they number its
    // daemons.
    if (!value_in(own, "OMPI_COMM_WORLD_RANK") && !value_in(own, "MPI_LOCALRANKID")) {
        for (const std::string_view name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_GTIDS"})
            take(name);
    }
    return environment;
}

}  // namespace gruppetto
