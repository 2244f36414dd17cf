// gruppetto doctor: what a run started here would find, and what to do about each problem.
#include <fmt/core.h>
#include <unistd.h>

#include <numeric>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "launch/mpirun.hpp"
#include "launch/options.hpp"
#include "probes/energy_counters.hpp"
#include "probes/gpu_energy.hpp"
#include "probes/gpus.hpp"
#include "probes/host.hpp"
#include "record/energy.hpp"
#include "verbs.hpp"
#include "wire/mpi_world.hpp"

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
    // A run could not start.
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

void examine_mpi(Findings& findings, const Environment& environment) {
    using mpi_world::Stack;
    const Stack stack = mpi_world::stack();
    findings.note("MPI", mpi_world::library_version());
    if (stack == Stack::other) {
        findings.advise("", "this MPI is untested, and a lost rank may end the job",
                        "give --out and --resume, or build with Open MPI or MPICH");
    }
    if (stack == Stack::open_mpi_5 || stack == Stack::mpich)
        findings.note("", "a lost host ends the job; only Open MPI 4 survives that");
    const ProgramAnswer version = ask_program({mpirun_path(), "--version"});
    if (!version.succeeded) {
        return findings.object(
            "launcher", printable(trim(version.err)),
            "load the MPI module that Gruppetto was built with, or build it again");
    }
    const bool is_hydra = version.out.starts_with("HYDRA");
    const std::string launcher =
        fmt::format("{}: {}", mpirun_path(), is_hydra ? "Hydra" : split(version.out, '\n')[0]);
    if (stack != Stack::other && is_hydra != (stack == Stack::mpich)) {
        return findings.object("launcher", launcher + " belongs to another MPI",
                               "build again with -DMPIEXEC_EXECUTABLE=PATH");
    }
    findings.note("launcher",
                  launcher + (stack == Stack::other ? "" : ", set to survive lost ranks"));
    std::error_code absent;
    const std::string on_path = find_program("mpirun", environment);
    if (!on_path.empty() && !std::filesystem::equivalent(on_path, mpirun_path(), absent)) {
        findings.advise("", fmt::format("the mpirun on PATH is another, {}", on_path),
                        "start without mpirun, or load the matching module");
    }
}

void examine_allocation(Findings& findings, const Plan& plan) {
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
    if (job.cpus.size() > 1 && find_program("srun", plan.environment).empty()) {
        findings.object("", "srun is not on PATH, so the other nodes are out of reach",
                        "load the Slurm module");
    }
}

void examine_workers(Findings& findings, const Plan& plan) {
    try {
        const std::vector<unsigned> workers =
            plan_mpirun(plan.options, {}, plan.environment).workers;
        findings.note("workers",
                      fmt::format("{} on {}", std::accumulate(workers.begin(), workers.end(), 0U),
                                  counted(workers.size(), "host")));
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
        "Usage: gruppetto doctor [OPTIONS]\n\nSays what a run with these options would find here. "
        "The exit code is 1 if it could not start.");
    add_run_options(line, options);
    if (!line.parse(arguments).empty()) throw UsageError("usage: gruppetto doctor [OPTIONS]");
    const Plan plan = make_plan(options, current_environment());

    Findings findings;
    examine_mpi(findings, plan.environment);
    examine_allocation(findings, plan);
    examine_workers(findings, plan);
    examine_energy(findings);
    write_all(STDOUT_FILENO, findings.text(), "standard output");
    return findings.can_run() ? exit_code::success : exit_code::tasks_failed;
}

}  // namespace gruppetto
