#include "node/rank_launch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "probes/gpus.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view rank_variable = "GRUPPETTO_RANK_";

// Each rank starts as this shell, which becomes the program.
constexpr std::string_view start_of_rank =
    R"([[ $1 != -* ]] || { echo "gruppetto: {mpirun} takes a program, and no option such as $1" >&2; exit 2; }; )"
    R"(own=GRUPPETTO_RANK_${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$PMIX_RANK}}; eval "${!own}"; exec "$@")";

// Called as ssh is, with options, a host and a command. A task may call {mpirun} many times.
constexpr std::string_view remote_shell = R"(#!/bin/bash
while [[ $1 == -* ]]; do shift; done
call=1 host=${{1%%.*}}
shift
while [ -e {0}/"$host.$call" ]; do ((++call)); done
printf '%s\n' "$*" >{0}/"$host.part" && mv {0}/"$host.part" {0}/"$host.$call"
)";

// Listing a folder makes a client of NFS ask the server again.
constexpr std::string_view await_calls = R"(for ((call = 1; ; ++call)); do
for ((looks = 0; ; ++looks)); do
: {0}/../* {0}/*; [ -e {0}/{1}.$call ] && break
if ((looks < 100)); then sleep 0.02; else sleep 0.5; fi
done
bash {0}/{1}.$call
done)";

std::string write_script(const std::string& path, std::string_view text) {
    write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), text, path);
    chmod(path.c_str(), S_IRWXU);
    return path;
}

void name_hosts(Environment& environment, const CommandSetting& setting,
                const std::string& scratch) {
    std::string for_open_mpi;
    std::string for_hydra;
    for (const auto& [name, ranks] : setting.hosts) {
        for_open_mpi += fmt::format("{} slots={}\n", name, ranks);
        for_hydra += fmt::format("{}:{}\n", name, ranks);
    }
    const std::string slots = write_script(scratch + "/slots", for_open_mpi);
    const std::string hosts = write_script(scratch + "/hosts", for_hydra);
    for (const char* name : {"OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"})
        set_in(environment, name, slots);
    for (const char* name : {"HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE"})
        set_in(environment, name, hosts);
    set_in(environment, "OMPI_MCA_rmaps_base_mapping_policy", "slot");
    set_in(environment, "PRTE_MCA_rmaps_default_mapping_policy", "slot");
}

void reach_other_nodes(Environment& environment, const CommandSetting& setting,
                       const std::string& scratch) {
    // For its owner alone, as what lies there is run.
    if (mkdir(setting.meeting_place.c_str(), S_IRWXU) != 0)
        throw_errno("cannot make " + setting.meeting_place);
    const std::string shell = write_script(
        scratch + "/remote-shell", fmt::format(remote_shell, shell_quote(setting.meeting_place)));
    const std::initializer_list<std::pair<std::string_view, std::string>> variables{
        {"OMPI_MCA_plm", "rsh"},
        {"OMPI_MCA_plm_rsh_agent", "bash " + shell},
        {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
        {"OMPI_MCA_orte_leave_session_attached", "1"},
        {"PRTE_MCA_plm", "ssh"},
        {"PRTE_MCA_plm_ssh_agent", "bash " + shell},
        {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
        {"PRTE_MCA_prte_leave_session_attached", "1"},
        {"HYDRA_LAUNCHER", "rsh"},
        {"HYDRA_BOOTSTRAP", "rsh"},
        {"HYDRA_LAUNCHER_EXEC", shell},
        {"I_MPI_HYDRA_BOOTSTRAP", "rsh"},
        {"I_MPI_HYDRA_BOOTSTRAP_EXEC", shell},
        {"I_MPI_HYDRA_BRANCH_COUNT", "0"}};
    for (const auto& [name, value] : variables) set_in(environment, name, value);
}

template <class Item>
std::vector<Item> part_of_rank(const std::vector<Item>& all, std::size_t rank, std::size_t ranks) {
    const auto each = static_cast<std::ptrdiff_t>(all.size() / ranks);
    const auto first = all.begin() + static_cast<std::ptrdiff_t>(rank) * each;
    return {first, first + each};
}

}  // namespace

void describe_ranks(Environment& environment, const CommandSetting& setting, const Grant& grant) {
    std::uint32_t first = 0;
    for (std::uint32_t host = 0; host < setting.own_host; ++host)
        first += setting.hosts[host].ranks;
    const Environment of_node = environment;
    for (std::uint32_t rank = 0; rank < grant.ranks; ++rank) {
        std::string script;
        Environment own = of_node;
        if (setting.limits_gpus)
            confine_to_gpus(own, part_of_rank(setting.gpus, rank, grant.ranks), of_node);
        // Hydra gives all ranks the lead's values, so even those that are unchanged are set.
        for (const std::string& entry : own) {
            const auto [name, value] = split_once(entry, '=');
            if (setting.limits_gpus && is_gpu_variable(name))
                script += fmt::format("export {}={}; ", name, shell_quote(value));
        }
        if (!grant.bound_cpus.empty()) {
            script += fmt::format("taskset -pc {} $$ >/dev/null",
                                  format_cpus(part_of_rank(grant.bound_cpus, rank, grant.ranks)));
        }
        set_in(environment, fmt::format("{}{}", rank_variable, first + rank), script);
    }
}

std::vector<std::string> prepare_launcher(Environment& environment, const CommandSetting& setting,
                                          const std::string& scratch, bool is_crowded) {
    name_hosts(environment, setting, scratch);
    if (setting.hosts.size() > 1) {
        reach_other_nodes(environment, setting, scratch);
    } else {
        set_in(environment, "OMPI_MCA_plm", "isolated");  // or it insists on finding ssh
    }
    // Ranks that spin while they wait would keep each other from the CPUs that they share.
    if (is_crowded) set_in(environment, "OMPI_MCA_mpi_yield_when_idle", "1");
    if (geteuid() == 0) {
        set_in(environment, "OMPI_ALLOW_RUN_AS_ROOT", "1");
        set_in(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    }
    std::uint32_t ranks = 0;
    for (const auto& host : setting.hosts) ranks += host.ranks;
    return {"mpirun", "-n", std::to_string(ranks),      "bash", "--norc",
            "-p",     "-c", std::string(start_of_rank), "rank"};
}

std::string command_to_host_ranks(const CommandSetting& setting) {
    return fmt::format(await_calls, shell_quote(setting.meeting_place),
                       shell_quote(split_once(setting.hosts.at(setting.own_host).name, '.').first));
}

bool is_mpi_launcher(pid_t process) {
    const std::string name = try_read_file(fmt::format("/proc/{}/comm", process)).value_or("");
    return starts_with_any(name, {"mpirun", "mpiexec", "orterun", "orted", "prte", "hydra_"});
}

}  // namespace gruppetto
