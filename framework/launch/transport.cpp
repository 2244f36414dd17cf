#include "launch/transport.hpp"

#include <filesystem>

#include "base/errors.hpp"
#include "base/program.hpp"
#include "launch/mpirun.hpp"
#include "launch/options.hpp"

namespace gruppetto {

// Open MPI 4 picks them by itself where it finds their hardware. Version 5 keeps to ob1 when it is
// told to survive lost ranks.
bool has_fragile_mpi(const Environment& environment, mpi_world::Stack stack) {
    using mpi_world::Stack;
    if (stack != Stack::open_mpi_4 && stack != Stack::open_mpi_5) return false;
    const auto pml = value_in(environment, "OMPI_MCA_pml");
    if (pml && !pml->starts_with('^')) return *pml != "ob1";
    const auto has_device = [](const char* folder) {
        std::error_code absent;
        return !std::filesystem::is_empty(folder, absent) && !absent;
    };
    return stack == Stack::open_mpi_4 &&
           (has_device("/sys/class/infiniband") || has_device("/sys/class/cxi"));
}

Transport choose_transport(const std::string& wanted, const Environment& environment,
                           mpi_world::Stack stack) {
    if (campaign_in(environment))
        return {true, "the nodes of several jobs outlive each other's masters"};
    const auto allocation = Allocation::of(environment);
    const bool on_one_host = !allocation || allocation->cpus.size() == 1;
    const bool can_use_tcp = on_one_host || !find_program("srun", environment).empty();
    if (wanted == "tcp" && !can_use_tcp)
        throw UsageError(
            "--transport tcp starts the job's other nodes with srun, which is not on PATH");
    if (wanted != "auto") return {wanted == "tcp", "--transport asks for it"};
    if (!can_use_tcp) return {false, "srun is not on PATH"};

    std::error_code absent;
    const bool has_mpirun =
        std::filesystem::canonical(mpirun_path(), absent).filename() != "srun" &&
        !find_program(mpirun_path(), environment).empty();
    if (!has_mpirun) return {true, "this MPI has no mpirun here"};
    if (on_one_host) return {false, "the run is on one host"};
    if (stack != mpi_world::Stack::open_mpi_4)
        return {true, "this MPI would end the job if a host were lost"};
    if (has_fragile_mpi(environment, stack))
        return {true, "Open MPI would use UCX or OFI, which a lost host may abort or stall"};
    return {false, "Open MPI 4 with ob1 survives a lost host"};
}

}  // namespace gruppetto
