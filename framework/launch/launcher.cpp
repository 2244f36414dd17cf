#include "launch/launcher.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace gruppetto {

Environment without_rank_identity(Environment environment) {
    // What launchers set. The user's own OMPI_MCA_* and PMIX_MCA_* settings stay.
    constexpr std::array prefixes{"OMPI_COMM_WORLD_",
                                  "OMPI_APP_CTX_NUM_PROCS=",
                                  "OMPI_ARGV=",
                                  "OMPI_COMMAND=",
                                  "OMPI_FILE_LOCATION=",
                                  "OMPI_FIRST_RANKS=",
                                  "OMPI_NUM_APP_CTX=",
                                  "OMPI_UNIVERSE_SIZE=",
                                  "OMPI_WORLD_",
                                  "OMPI_MCA_ess",
                                  "OMPI_MCA_initial_wdir=",
                                  "OMPI_MCA_mpi_oversubscribe=",
                                  "OMPI_MCA_num_procs=",
                                  "OMPI_MCA_orte_",
                                  "OMPI_MCA_pmix=",
                                  "OMPI_MCA_shmem_RUNTIME_QUERY_hint=",
                                  "HYDI_CONTROL_FD=",
                                  "MPI_LOCAL",
                                  "MPIR_CVAR_CH3_INTERFACE_HOSTNAME=",
                                  "PMI_",
                                  "PMIX_",
                                  "PRTE_LAUNCHED=",
                                  "SLURM_STEP",
                                  "SLURM_SRUN_COMM_",
                                  "SLURM_PMIX",
                                  "SLURM_MPI_TYPE=",
                                  "SLURM_CPU_BIND",
                                  "SLURM_LAUNCH_NODE_IPADDR="};
    std::erase_if(environment, [&](const std::string& entry) {
        return !entry.starts_with("PMIX_MCA_") &&
               std::any_of(prefixes.begin(), prefixes.end(),
                           [&](const char* prefix) { return entry.starts_with(prefix); });
    });
    return environment;
}

bool started_by_launcher() {
    constexpr std::array marks{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    return std::any_of(marks.begin(), marks.end(),
                       [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace gruppetto
