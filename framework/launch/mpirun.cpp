#include "launch/mpirun.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "probes/host.hpp"
#include "probes/slurm.hpp"
#include "wire/mpi_world.hpp"

namespace gruppetto {
namespace {

unsigned total(const std::vector<unsigned>& counts) {
    return std::accumulate(counts.begin(), counts.end(), 0U);
}

// As many as fit on each node, or the number asked for in the same proportions.
std::vector<unsigned> workers_per_node(const Options& options, const std::vector<unsigned>& cpus,
                                       unsigned gpus, std::string_view where) {
    const auto cpus_each = static_cast<unsigned>(std::max(options.cpus_per_task, 1));
    const auto gpus_each = static_cast<unsigned>(options.gpus_per_task);
    if (const unsigned most = *std::max_element(cpus.begin(), cpus.end()); cpus_each > most) {
        throw UsageError(fmt::format("--cpus-per-task {} is more than there is: {} has {}",
                                     cpus_each, where, counted(most, "CPU")));
    }
    std::vector<unsigned> room;
    room.reserve(cpus.size());
    for (const unsigned node : cpus) room.push_back(node / cpus_each);
    const auto wanted = static_cast<unsigned>(options.workers);
    if (gpus_each > 0) {
        // Workers may share cores, but never a GPU.
        for (unsigned& node : room) {
            if (node > 0) node = wanted > 0 ? gpus / gpus_each : std::min(node, gpus / gpus_each);
        }
        if (total(room) < std::max(wanted, 1U)) {
            throw UsageError(fmt::format("--gpus-per-task {}{} is more than there is: {} has {}",
                                         gpus_each,
                                         wanted > 1 ? fmt::format(" for {} workers", wanted) : "",
                                         where, counted(gpus, "GPU")));
        }
    }
    if (wanted == 0) return room;
    std::vector<unsigned> workers(room.size());
    std::uint64_t room_so_far = 0;
    unsigned placed = 0;
    const unsigned all_room = total(room);
    for (std::size_t node = 0; node < room.size(); ++node) {
        room_so_far += room[node];
        workers[node] =
            static_cast<unsigned>((room_so_far * wanted + all_room - 1) / all_room) - placed;
        placed += workers[node];
    }
    return workers;
}

void prefer(Environment& environment, std::string_view name, std::string_view value) {
    if (!value_in(environment, name)) set_in(environment, name, value);
}

void use_allocation(Launch& launch) {
    Environment& environment = launch.environment;
    // mpirun takes its slots from this. The master joins the first node's workers.
    std::vector<std::string> slots;
    const unsigned least = mpi_world::stack() == mpi_world::Stack::mpich ? 1 : 0;  // or Hydra dies
    for (const unsigned workers : launch.workers)
        slots.push_back(std::to_string(std::max(workers + (slots.empty() ? 1 : 0), least)));
    set_in(environment, "SLURM_TASKS_PER_NODE", join(slots, ","));
    set_in(environment, "SLURM_NNODES", std::to_string(slots.size()));
    // mpirun starts one daemon a node through srun, which must get all of that node's share.
    for (const std::string_view name :
         {"SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_GPUS_PER_TASK", "SLURM_TRES_PER_TASK",
          "SLURM_NTASKS_PER_NODE"}) {
        erase_from(environment, name);
    }
    set_in(environment, "SLURM_OVERLAP", "1");  // this may itself be a step, as under `srun --pty`
    set_in(environment, "SLURM_EXPORT_ENV", "ALL");
}

Arguments open_mpi_flags(Launch& launch, bool in_slurm, bool version_5) {
    Environment& environment = launch.environment;
    if (launch.workers.size() == 1) {
        // One host needs no network, and probing for one takes longer than the rest of the start.
        prefer(environment, "OMPI_MCA_pml", "ob1");
        prefer(environment, "OMPI_MCA_btl", version_5 ? "self,sm" : "self,vader");
    }
    if (geteuid() == 0) {
        set_in(environment, "OMPI_ALLOW_RUN_AS_ROOT", "1");
        set_in(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    }
    Arguments flags{"--oversubscribe", "--map-by", "slot", "--bind-to", "none", "--stdin", "none"};
    if (version_5) {
        flags.insert(flags.end(), {"--with-ft", "ulfm"});
        // A worker that gives up on the master must not end the job.
        set_in(environment, "PRTE_MCA_state_base_error_non_zero_exit", "0");
        return flags;
    }
    set_in(environment, "OMPI_MCA_orte_enable_recovery", "1");
    // Daemons that relay for each other would lose healthy nodes along with a dead one.
    prefer(environment, "OMPI_MCA_routed", "direct");
    if (in_slurm) {
        // Without it, srun ends the step on all nodes when Slurm marks one as down.
        const auto own = value_in(environment, "OMPI_MCA_plm_slurm_args").value_or("");
        set_in(environment, "OMPI_MCA_plm_slurm_args", trim(fmt::format("--no-kill {}", own)));
    } else {
        // mpirun insists on finding ssh even when it has no other host to reach.
        prefer(environment, "OMPI_MCA_plm", "isolated");
    }
    return flags;
}

// What keeps the job alive when a rank is lost, and leaves binding to Gruppetto.
Arguments launcher_flags(Launch& launch, bool in_slurm) {
    using mpi_world::Stack;
    const Stack stack = mpi_world::stack();
    if (stack == Stack::other) return {};
    if (stack != Stack::mpich) return open_mpi_flags(launch, in_slurm, stack == Stack::open_mpi_5);
    Arguments flags{"-disable-auto-cleanup", "-bind-to", "none"};
    if (in_slurm) {
        // srun brings the environment, and Hydra would overwrite what Slurm sets for each node.
        flags.emplace_back("-genvnone");
        // Hydra asks srun for any nodes, but the master must be on the first.
        prefer(launch.environment, "HYDRA_LAUNCHER_EXTRA_ARGS", "--relative=0");
    }
    return flags;
}

// Hydra ends the job when a child of its own dies of a signal, so a shell stays between them. It
// then tells all ranks of the death with SIGUSR1, which must not drain the run.
std::string rank_script(const std::string& program) {
    if (mpi_world::stack() != mpi_world::Stack::mpich) return "exec " + program;
    return fmt::format(
        "trap : USR1 TERM INT; exec {{err}}>&2 2>/dev/null; {}=$PPID {} 2>&$err {{err}}>&-; exit",
        hydra_variable, program);
}

}  // namespace

std::string mpirun_path() {
    return GRUPPETTO_MPIRUN;
}

Launch plan_mpirun(const Options& options, const Arguments& arguments, Environment environment) {
    const auto allocation = Allocation::of(environment);
    const auto own_gpus = static_cast<unsigned>(visible_gpus().size());
    Launch launch;
    launch.environment = std::move(environment);
    if (allocation) {
        const unsigned gpus = allocation->gpus_per_node.value_or(own_gpus);
        launch.workers = workers_per_node(options, allocation->cpus, gpus, "a node of this job");
        use_allocation(launch);
    } else {
        launch.workers = workers_per_node(options, {static_cast<unsigned>(allowed_cpus().size())},
                                          own_gpus, "this host");
    }
    // Through the environment, because mpirun would act on a `:` or `--mca` among the arguments.
    std::string program = shell_quote(std::filesystem::read_symlink("/proc/self/exe").string());
    for (const std::string& argument : arguments) program += " " + shell_quote(argument);
    set_in(launch.environment, "GRUPPETTO_PROGRAM", rank_script(program));

    launch.command = launcher_flags(launch, allocation.has_value());
    launch.command.insert(launch.command.begin(),
                          {mpirun_path(), "-n", std::to_string(1 + total(launch.workers))});
    launch.command.insert(launch.command.end(),
                          {"bash", "--norc", "-p", "-c", "eval \"$GRUPPETTO_PROGRAM\""});
    return launch;
}

}  // namespace gruppetto
