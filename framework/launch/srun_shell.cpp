#include "launch/srun_shell.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "launch/launcher.hpp"
#include "node/task_setting.hpp"
#include "probes/host.hpp"
#include "probes/slurm.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

// Reads a hexadecimal mask such as 0x0F.
CpuList cpus_in_mask(std::string_view mask) {
    CpuList cpus;
    for (std::uint32_t first = 0; !mask.empty(); first += 4, mask.remove_suffix(1)) {
        unsigned digit = 0;
        std::from_chars(&mask.back(), &mask.back() + 1, digit, 16);
        for (std::uint32_t bit = 0; bit < 4; ++bit) {
            if ((digit >> bit & 1U) != 0) cpus.push_back(first + bit);
        }
    }
    return cpus;
}

// Slurm binds each task to its share, and lists the masks of this node's tasks.
void take_cpus_of_all_tasks(const Environment& environment) {
    if (!value_in(environment, "SLURM_CPU_BIND_TYPE").value_or("").starts_with("mask_cpu")) return;
    const auto masks = split(value_in(environment, "SLURM_CPU_BIND_LIST").value_or(""), ',');
    // Any other binding is the user's own choice.
    if (!std::ranges::is_permutation(cpus_in_mask(masks[0]), allowed_cpus())) return;
    Share all;
    for (const std::string_view mask : masks)
        std::ranges::copy(cpus_in_mask(mask), std::back_inserter(all.cpus));
    bind_to(all, 0);
}

}  // namespace

bool take_over_srun_step() {
    const Environment environment = current_environment();
    const auto tasks = value_in(environment, "SLURM_STEP_NUM_TASKS");
    if (!tasks) return true;
    const bool marked = value_in(environment, "PMIX_RANK") || value_in(environment, "PMI_RANK");
    if (parse_count(*tasks) > 1U) {
        if (value_in(environment, "SLURM_PROCID").value_or("0") != "0") return false;
        // Under --pty only the first task runs the user's shell.
        if (!marked && !value_in(environment, "SLURM_PTY_PORT")) {
            throw UsageError(fmt::format(
                "srun has started several tasks without MPI, and each would be a farm of its own; "
                "leave srun out, or give it --mpi={}",
                mpi_world::stack() == mpi_world::Stack::mpich ? "pmi2" : "pmix"));
        }
    }
    take_cpus_of_all_tasks(environment);
    if (marked) replace_environment(without_rank_identity(environment));
    return true;
}

void warn_of_narrow_binding(unsigned workers, const Environment& environment) {
    const auto allocation = Allocation::of(environment);
    const CpuList allowed = allowed_cpus();
    if (!allocation || allowed.size() >= std::min({workers, allocation->cpus[0], host_cpus()}))
        return;
    say(
        fmt::format("warning: {} workers on {} share {} ({}), to which this shell is bound; start "
                    "it with srun --cpu-bind=none, or use salloc or sbatch",
                    workers, host_name(), counted(allowed.size(), "CPU"), format_cpus(allowed)));
}

}  // namespace gruppetto
