#include "launch/mpirun.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <numeric>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "launch/node_orders.hpp"
#include "launch/slurm_step.hpp"
#include "launch/supervisor_link.hpp"
#include "node/task_setting.hpp"
#include "probes/gpus.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

using mpi_world::Stack;

constexpr const char* program_variable = "GRUPPETTO_PROGRAM";

unsigned total(const std::vector<unsigned>& counts) {
    return std::accumulate(counts.begin(), counts.end(), 0U);
}

// As many as fit on each node, or the number asked for in the same proportions.
std::vector<unsigned> workers_per_node(const Options& options, const std::vector<unsigned>& cpus,
                                       const std::vector<unsigned>& gpus, std::string_view where) {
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
        for (std::size_t node = 0; node < room.size(); ++node) {
            const unsigned fit = gpus[node] / gpus_each;
            if (room[node] > 0) room[node] = wanted > 0 ? fit : std::min(room[node], fit);
        }
        if (total(room) < std::max(wanted, 1U)) {
            throw UsageError(
                fmt::format("--gpus-per-task {}{} is more than there is: {} has {}", gpus_each,
                            wanted > 1 ? fmt::format(" for {} workers", wanted) : "", where,
                            counted(*std::max_element(gpus.begin(), gpus.end()), "GPU")));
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

unsigned most_workers_per_agent(const Launch& launch, Stack stack) {
    // An unknown launcher may put two ranks on one node and none on the next. So it gets a rank for
    // each worker, which it will spread as it does for any MPI program.
    if (stack == Stack::other && launch.workers.size() > 1) return 1;
    // Tests set this, to have several nodes on one host.
    const auto most =
        parse_count(value_in(launch.environment, "GRUPPETTO_TEST_WORKERS_PER_AGENT").value_or(""));
    return most > 0U ? static_cast<unsigned>(*most) : UINT_MAX;
}

// One agent for each node that has workers. Returns how many workers each agent has.
std::vector<unsigned> place_agents(Launch& launch, Stack stack) {
    const unsigned most = most_workers_per_agent(launch, stack);
    std::vector<unsigned> agents;
    for (const unsigned workers : launch.workers) {
        const std::size_t before = agents.size();
        for (unsigned left = workers; left > 0; left -= agents.back())
            agents.push_back(std::min(left, most));
        // Hydra dies of a node without a rank.
        if (workers == 0 && stack == Stack::mpich && !launch.ranks.empty()) agents.push_back(0);
        launch.ranks.push_back(static_cast<unsigned>(agents.size() - before));
    }
    ++launch.ranks[0];
    return agents;
}

std::string with_commas(const std::vector<unsigned>& counts) {
    std::vector<std::string> words;
    words.reserve(counts.size());
    for (const unsigned count : counts) words.push_back(std::to_string(count));
    return join(words, ",");
}

// mpirun takes its hosts and their slots from these.
void name_slots(Environment& environment, const Allocation& allocation,
                const std::vector<unsigned>& slots) {
    set_in(environment, "SLURM_TASKS_PER_NODE", with_commas(slots));
    set_in(environment, "SLURM_NNODES", std::to_string(slots.size()));
    if (allocation.components == 1) return;
    set_in(environment, "SLURM_JOBID", allocation.job);
    set_in(environment, "SLURM_NODELIST", allocation.node_list);
}

void use_allocation(Launch& launch, const Options& options, const Allocation& allocation) {
    Environment& environment = launch.environment;
    const std::size_t nodes = allocation.cpus.size();
    // The environment gives only this node's GPUs, and other nodes may have more or fewer.
    const bool needs_details =
        allocation.on_a_node ? nodes > 1 && allocation.gpus_per_node : options.gpus_per_task > 0;
    const auto job = needs_details ? JobStatus::try_to_ask(allocation.job) : std::nullopt;
    std::vector<unsigned> gpus = job ? job->gpus() : std::vector<unsigned>{};
    if (gpus.size() != nodes)
        gpus.assign(nodes, allocation.gpus_per_node.value_or(visible_gpus(environment).size()));
    launch.workers = workers_per_node(options, allocation.cpus, gpus, "a node of this job");
    launch.gpus = gpus;

    let_mpi_use_allocation(environment);
    prepare_step(environment);
    if (job) request_all_gpus(environment, *job);
}

std::vector<std::string> warnings_about(const Allocation& allocation, const Launch& launch,
                                        const std::string& program) {
    std::vector<std::string> warnings;
    if (allocation.components > 1) {
        warnings.push_back(
            fmt::format("job {} has {} components, and the run uses only the first, on {}",
                        allocation.job, allocation.components, printable(allocation.node_list)));
    }
    if (total(launch.workers) > total(allocation.cpus)) {
        warnings.push_back(fmt::format("job {} has {}, which its {} workers share", allocation.job,
                                       counted(total(allocation.cpus), "CPU"),
                                       total(launch.workers)));
    }
    if (const auto trouble = container_trouble(program, launch.environment);
        trouble && allocation.cpus.size() > 1) {
        warnings.push_back(*trouble);
    }
    return warnings;
}

// What a rank cannot start without. srun passes on every variable, but ssh none.
Arguments variables_for_ranks(const Environment& environment) {
    Arguments names{program_variable, supervisor_variable};
    if (value_in(environment, "LD_LIBRARY_PATH")) names.emplace_back("LD_LIBRARY_PATH");
    return names;
}

// Without --no-kill, srun ends the step on all nodes when Slurm marks one as down. From 23.11 Slurm
// puts --external-launcher among these arguments, which cancels --no-kill.
void keep_daemons_when_a_node_fails(Environment& environment) {
    constexpr std::string_view variable = "OMPI_MCA_plm_slurm_args";
    Arguments arguments{"--no-kill"};
    for (const std::string_view word : split(value_in(environment, variable).value_or(""), ' ')) {
        if (!word.empty() && word != "--external-launcher") arguments.emplace_back(word);
    }
    set_in(environment, variable, join(arguments, " "));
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
    constexpr std::string_view listed = "OMPI_MCA_mca_base_env_list";
    for (const std::string& name : variables_for_ranks(environment)) {
        if (launch.workers.size() == 1) break;
        // mpirun refuses -x beside this list.
        if (const auto others = value_in(environment, listed)) {
            set_in(environment, listed, fmt::format("{};{}", *others, name));
        } else {
            flags.insert(flags.end(), {"-x", name});
        }
    }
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
        keep_daemons_when_a_node_fails(environment);
    } else {
        // mpirun insists on finding ssh even when it has no other host to reach.
        prefer(environment, "OMPI_MCA_plm", "isolated");
    }
    return flags;
}

Arguments hydra_flags(Environment& environment, bool in_slurm) {
    Arguments flags{"-disable-auto-cleanup", "-bind-to", "none"};
    if (!in_slurm) return flags;
    // With its whole environment, Hydra would overwrite what Slurm sets for each node.
    flags.insert(flags.end(), {"-genvlist", join(variables_for_ranks(environment), ",")});
    const std::string_view launcher =
        value_in(environment, "HYDRA_LAUNCHER")
            .value_or(value_in(environment, "HYDRA_BOOTSTRAP").value_or("slurm"));
    if (launcher == "slurm") {
        // Hydra asks srun for any nodes, but the master must be on the first.
        constexpr std::string_view variable = "HYDRA_LAUNCHER_EXTRA_ARGS";
        set_in(environment, variable,
               trim(fmt::format("{} --relative=0", value_in(environment, variable).value_or(""))));
    }
    return flags;
}

// What keeps the job alive when a rank is lost, and leaves binding to Gruppetto.
Arguments launcher_flags(Launch& launch, bool in_slurm, Stack stack) {
    if (stack == Stack::mpich) return hydra_flags(launch.environment, in_slurm);
    if (stack != Stack::other) return open_mpi_flags(launch, in_slurm, stack == Stack::open_mpi_5);
    // Intel MPI and MVAPICH would pin each rank to fewer CPUs than its tasks are to get.
    set_in(launch.environment, "I_MPI_PIN", "off");
    set_in(launch.environment, "MV2_ENABLE_AFFINITY", "0");
    return {};
}

// Hydra ends the job when a child of its own dies of a signal, so a shell stays between them. It
// then tells all ranks of the death with SIGUSR1, which must not drain the run.
std::string rank_script(const std::string& program, Stack stack) {
    if (stack != Stack::mpich) return "exec " + program;
    return fmt::format(
        "trap : USR1 TERM INT; exec {{err}}>&2 2>/dev/null; {}=$PPID {} 2>&$err {{err}}>&-; exit",
        hydra_variable, program);
}

}  // namespace

std::string mpirun_path() {
    return GRUPPETTO_MPIRUN;
}

Launch plan_workers(const Options& options, Environment environment) {
    const auto allocation = Allocation::of(environment);
    const std::string executable = std::filesystem::read_symlink("/proc/self/exe");
    Launch launch;
    launch.environment = std::move(environment);
    if (allocation) {
        use_allocation(launch, options, *allocation);
        launch.warnings = warnings_about(*allocation, launch, executable);
    } else {
        launch.gpus = {static_cast<unsigned>(visible_gpus(launch.environment).size())};
        launch.workers = workers_per_node(options, {static_cast<unsigned>(allowed_cpus().size())},
                                          launch.gpus, "this host");
    }
    return launch;
}

Launch plan_tcp_master(const Launch& nodes, const Arguments& arguments, Environment environment,
                       std::uint64_t party) {
    Launch launch{arguments, std::move(environment), nodes.workers, {2}, nodes.warnings};
    launch.command.insert(launch.command.begin(), std::filesystem::read_symlink("/proc/self/exe"));
    set_in(launch.environment, party_variable, std::to_string(party));
    set_in(launch.environment, agents_variable, with_commas(nodes.workers));
    return launch;
}

Launch plan_mpirun(const Options& options, const Arguments& arguments, Environment environment,
                   Stack stack) {
    const auto allocation = Allocation::of(environment);
    const std::string executable = std::filesystem::read_symlink("/proc/self/exe");
    Launch launch = plan_workers(options, std::move(environment));
    const std::vector<unsigned> agents = place_agents(launch, stack);
    if (allocation) name_slots(launch.environment, *allocation, launch.ranks);

    // Through the environment, because mpirun would act on a `:` or `--mca` among the arguments.
    std::string program = shell_quote(executable);
    for (const std::string& argument : arguments) program += " " + shell_quote(argument);
    set_in(launch.environment, program_variable, rank_script(program, stack));

    launch.command = launcher_flags(launch, allocation.has_value(), stack);
    launch.command.insert(launch.command.begin(),
                          {mpirun_path(), "-n", std::to_string(total(launch.ranks))});
    launch.command.insert(launch.command.end(),
                          {"bash", "--norc", "-p", "-c", "eval \"$GRUPPETTO_PROGRAM\""});
    run_first_in_ranks(launch, fmt::format("export {}={}", agents_variable, with_commas(agents)));
    return launch;
}

}  // namespace gruppetto
