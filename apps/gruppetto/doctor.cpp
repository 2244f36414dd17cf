// gruppetto doctor: what a run started here would find, and what to do about each problem.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/controls.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "launch/launcher.hpp"
#include "launch/mpirun.hpp"
#include "launch/options.hpp"
#include "launch/transport.hpp"
#include "master/door.hpp"
#include "probes/energy_counters.hpp"
#include "probes/gpu_energy.hpp"
#include "probes/host.hpp"
#include "probes/slurm_job.hpp"
#include "probes/topology.hpp"
#include "record/energy.hpp"
#include "record/run_writer.hpp"
#include "trial_run.hpp"
#include "verbs.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto {
namespace {

class Findings {
public:
    void note(std::string_view topic, std::string_view finding) {
        text_ += fmt::format("{:12}{}\n", topic, finding);
    }
    void advise(std::string_view topic, std::string_view finding, std::string_view remedy) {
        note(topic, finding);
        note("", fmt::format("remedy: {}", remedy));
    }
    // Reports a problem that would keep a run from starting.
    void object(std::string_view topic, std::string_view finding, std::string_view remedy) {
        advise(topic, fmt::format("PROBLEM: {}", finding), remedy);
        can_run_ = false;
    }

    const std::string& text() const { return text_; }
    bool can_run() const { return can_run_; }

private:
    std::string text_;
    bool can_run_ = true;
};

// Reports which failures a run would survive, and on which conditions.
void examine_survival(Findings& findings, const Plan& plan, bool over_tcp) {
    using mpi_world::Stack;
    const Stack stack = mpi_world::stack();
    if (!over_tcp && stack == Stack::other) {
        return findings.advise("", "this MPI is untested, and a lost rank may end the job",
                               "give --transport tcp");
    }
    findings.note("", "it survives a killed worker, and starts a killed agent again");
    if (!plan.allocation || plan.allocation->cpus.size() == 1) return;
    if (!over_tcp && stack != Stack::open_mpi_4) {
        return findings.advise("", "a lost host ends the job", "leave --transport out");
    }
    if (!over_tcp && has_fragile_mpi(plan.environment)) {
        return findings.advise("", "over UCX or OFI, a lost host may cost all running tasks",
                               "leave --transport out");
    }
    findings.note("",
                  "it survives a crashed or cut-off host, if that is not the first and the job has "
                  "--no-kill");
}

// Returns whether MPI's launcher would be used.
bool examine_transport(Findings& findings, const Plan& plan) {
    if (started_by_launcher()) {
        findings.advise("transport",
                        "MPI, as under any mpirun or srun; a lost rank may end the job",
                        "start without a launcher");
        return true;
    }
    try {
        check_interface(plan.options);
        const Transport transport = choose_transport(plan.options.transport, plan.environment);
        findings.note("transport",
                      fmt::format("{}, as {}", transport.is_tcp ? "TCP" : "MPI", transport.why));
        if (transport.is_tcp) examine_survival(findings, plan, true);
        return !transport.is_tcp;
    } catch (const UsageError& error) {
        findings.object("transport", error.what(), "leave that option out");
        return false;
    }
}

void examine_mpi(Findings& findings, const Plan& plan) {
    using mpi_world::Stack;
    const Stack stack = mpi_world::stack();
    findings.note("MPI", mpi_world::library_version());
    if (!examine_transport(findings, plan)) return;
    const ProgramAnswer version = ask_program({mpirun_path(), "--version"});
    if (!version.succeeded) {
        return findings.object(
            "launcher", printable(trim(version.err)),
            "load the MPI module that Gruppetto was built with, or build it again");
    }
    if (version.out.starts_with("slurm")) {
        return findings.object("launcher",
                               mpirun_path() + " is srun, which Gruppetto cannot size by itself",
                               "give --transport tcp");
    }
    const bool is_hydra = version.out.starts_with("HYDRA");
    const std::string launcher =
        fmt::format("{}: {}", mpirun_path(), is_hydra ? "Hydra" : split(version.out, '\n')[0]);
    if (stack != Stack::other && is_hydra != (stack == Stack::mpich)) {
        return findings.object("launcher", launcher + " belongs to another MPI",
                               "build again with -DMPIEXEC_EXECUTABLE=PATH");
    }
    findings.note("launcher", launcher);
    if (!started_by_launcher()) examine_survival(findings, plan, false);
    std::error_code absent;
    const std::string on_path = find_program("mpirun", plan.environment);
    if (!on_path.empty() && !std::filesystem::equivalent(on_path, mpirun_path(), absent)) {
        findings.advise("", fmt::format("the mpirun on PATH is another, {}", on_path),
                        "start without mpirun, or load the matching module");
    }
}

// Reports what Slurm would otherwise refuse, or do, only hours into the job.
void examine_job(Findings& findings, const Plan& plan, const JobStatus& status) {
    if (status.has_ended()) {
        return findings.object("", "the job has ended as " + status["JobState"],
                               "leave its shell, and ask for a new allocation");
    }
    if (plan.options.requeue && status["BatchFlag"] == "0") {
        findings.advise("", "--requeue will do nothing, as this is no batch job",
                        "use `gruppetto submit` or sbatch");
    } else if (plan.options.requeue && status["Requeue"] == "0") {
        findings.advise("", "Slurm will refuse to requeue this job", "give sbatch --requeue");
    }
    const bool ends_whole_step =
        plan.allocation->on_a_node && value_in(plan.environment, "SLURM_OOM_KILL_STEP") != "0" &&
        ask_program({"scontrol", "show", "config"}).out.find("OOMKillStep") != std::string::npos;
    if (ends_whole_step) {
        findings.advise(
            "", "under this site's OOMKillStep, a task that runs out of memory ends the run",
            "give sbatch --oom-kill-step=0");
    }
}

void examine_allocation(Findings& findings, const Plan& plan,
                        const std::optional<JobStatus>& status) {
    if (!plan.allocation) {
        const bool has_slurm = !find_program("sbatch", plan.environment).empty();
        return findings.note("allocation",
                             fmt::format("none: a run would stay on {}{}", host_name(),
                                         has_slurm ? "; `gruppetto submit` would queue one" : ""));
    }
    const Allocation& job = *plan.allocation;
    findings.note(
        "allocation",
        fmt::format("job {} on {}, with {}", job.job, job.node_list,
                    counted(std::accumulate(job.cpus.begin(), job.cpus.end(), 0U), "CPU")));
    if (const auto left = slurm_time_left(job, plan.environment)) {
        findings.note("", *left == never ? "no time limit" : format_duration(*left) + " left");
    } else {
        findings.advise("", "Slurm does not say when the job ends", "give --walltime");
    }
    if (status) examine_job(findings, plan, *status);
    if ((job.cpus.size() > 1 || !job.on_a_node) && find_program("srun", plan.environment).empty()) {
        findings.object("", "srun is not on PATH, so the job's nodes are out of reach",
                        "load the Slurm module");
    }
}

void examine_workers(Findings& findings, const Plan& plan) {
    try {
        const Launch launch = plan_mpirun(plan.options, {}, plan.environment);
        const std::vector<unsigned>& workers = launch.workers;
        const auto idle_hosts = std::count(workers.begin(), workers.end(), 0U);
        findings.note(
            "workers",
            fmt::format("{} on {}", std::accumulate(workers.begin(), workers.end(), 0U),
                        counted(workers.size() - static_cast<std::size_t>(idle_hosts), "host")));
        for (const std::string& warning : launch.warnings) findings.note("", "warning: " + warning);
    } catch (const UsageError& error) {
        findings.object("workers", error.what(), "ask for less, or for a larger allocation");
    }
    const int each = plan.options.cpus_per_task;
    findings.note("binding", each > 0 ? fmt::format("each worker's tasks to {}",
                                                    counted(static_cast<unsigned>(each), "CPU"))
                                      : "none; --cpus-per-task would bind each worker's tasks");
    const CpuList cpus = allowed_cpus();
    const std::string here = fmt::format("this process may use {} of {} ({}) and {}", cpus.size(),
                                         counted(host_cpus(), "CPU"), format_cpus(cpus),
                                         counted(visible_gpus().size(), "GPU"));
    if (cpus.size() < host_cpus() && !plan.allocation) {
        findings.advise("", here,
                        "start outside taskset or a bound rank, or give mpirun --bind-to none");
    } else {
        findings.note("", here);
    }
}

// A line for each NUMA domain.
void examine_topology(Findings& findings) {
    std::map<std::uint32_t, Topology> domains;
    const Topology topology = read_topology();
    for (const Topology::Core& core : topology.cores) domains[core.domain].cores.push_back(core);
    for (const Topology::Gpu& gpu : topology.gpus) domains[gpu.domain].gpus.push_back(gpu);
    std::string_view topic = "topology";
    for (const auto& [number, domain] : domains) {
        std::vector<std::string> parts;
        if (!domain.cores.empty()) {
            parts.push_back(fmt::format("{} (CPUs {})", counted(domain.cores.size(), "core"),
                                        format_cpus(domain.cpus())));
        }
        for (const Topology::Gpu& gpu : domain.gpus) parts.push_back("GPU " + printable(gpu.name));
        const std::string name = number == unknown_place ? "unknown" : std::to_string(number);
        findings.note(topic, fmt::format("NUMA domain {}: {}", name, join(parts, ", ")));
        topic = "";
    }
}

void examine_folder(Findings& findings, const Plan& plan) {
    const Options& options = plan.options;
    if (options.out.empty()) return;
    try {
        const RunFolder folder(options.out);
        refuse_foreign_folder(options.out);
        if (writer_of(folder) > WriterState::silent) {
            throw UsageError(fmt::format("--out {} is in use by another master",
                                         printable(options.out.string(), 4096)));
        }
        const bool resumes = options.resume || (plan.allocation && plan.allocation->restarts > 0);
        if (!resumes && !options.overwrite && std::filesystem::exists(folder.journal()))
            refuse_occupied_folder(options.out);
    } catch (const std::runtime_error& error) {
        findings.object("folder", error.what(), "choose another with --out");
    }
}

void examine_start(Findings& findings, const Plan& plan, const std::optional<JobStatus>& status) {
    if (started_by_launcher()) return findings.note("start", "not tried from within a rank");
    if (plan.allocation && !status)
        return findings.note("start", "not tried, as Slurm does not answer about this job");
    try {
        const TrialRun trial = try_a_run(plan);
        if (trial.succeeded) return findings.note("start", "a trial run of one task succeeded");
        findings.object("start", "a trial run of one task failed", "see what it said");
        for (const std::string_view line : split(trim(trial.said), '\n'))
            findings.note("", "  " + printable(line, 1000));
    } catch (const std::runtime_error& error) {
        findings.object("start", error.what(), "choose another folder with --out");
    }
}

void examine_energy(Findings& findings) {
    const EnergyCounters counters("/sys");
    const EnergySource source = counters.source();
    if (!counters.forbidden().empty()) {
        findings.advise(
            "energy", "a counter is present but not readable, so runs record the model",
            "ask the administrators for read access to " + counters.forbidden().string());
    } else if (source == EnergySource::model) {
        findings.note(
            "energy",
            "no rapl or cray counter; runs record the model, from --idle-watts and --peak-watts");
    } else {
        findings.note("energy", fmt::format("{} is readable, and covers the {}", name_of(source),
                                            scope_of(source)));
    }
    findings.note("",
                  fmt::format("nvml counts the energy of {}", counted(GpuEnergy().gpus(), "GPU")));
}

}  // namespace

int doctor_verb(const Arguments& arguments) {
    Options options;
    apply_options_variable(current_environment(), options);
    CommandLine line(
        "Usage: gruppetto doctor [OPTIONS]\n\nSays what a run with these options would find here, "
        "and tries one\nwith an empty task. "
        "The exit code is 1 if it could not start.");
    add_run_options(line, options);
    if (!line.parse(arguments).empty()) throw UsageError("usage: gruppetto doctor [OPTIONS]");
    const Plan plan = make_plan(options, current_environment());

    Findings findings;
    const auto status =
        plan.allocation ? JobStatus::try_to_ask(plan.allocation->job) : std::nullopt;
    // --serial needs neither MPI nor workers.
    if (!plan.options.serial) examine_mpi(findings, plan);
    examine_allocation(findings, plan, status);
    if (!plan.options.serial) {
        examine_workers(findings, plan);
        examine_topology(findings);
    }
    examine_folder(findings, plan);
    if (findings.can_run()) examine_start(findings, plan, status);
    examine_energy(findings);
    write_all(STDOUT_FILENO, escape_controls(findings.text(), "\n"), "standard output");
    return findings.can_run() ? exit_code::success : exit_code::tasks_failed;
}

}  // namespace gruppetto
