#include "launch/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "launch/launcher.hpp"
#include "launch/supervisor_link.hpp"
#include "model/fault_spec.hpp"
#include "node/fresh_start.hpp"
#include "node/printed_progress.hpp"
#include "policies.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view options_variable = "GRUPPETTO_OPTIONS";
constexpr std::uint64_t largest_count = 1'000'000;
// Stands for `--gpus-per-task 0` until make_plan, because a plain 0 takes the Slurm job's number.
constexpr int gpus_declined = std::numeric_limits<int>::min();

[[noreturn]] void refuse(std::string_view flag, std::string_view wanted, std::string_view given) {
    throw UsageError(fmt::format("{} takes {}, not '{}'", flag, wanted, printable(given)));
}

CommandLine::Setter count_into(int& field, std::string_view flag, std::uint64_t least) {
    return [&field, flag, least](const std::string& text) {
        const auto count = parse_count(text);
        if (!count || *count < least || *count > largest_count) {
            refuse(flag, fmt::format("a whole number from {} to {}", least, largest_count), text);
        }
        field = static_cast<int>(*count);
    };
}

CommandLine::Setter size_into(std::size_t& field, std::string_view flag) {
    return [&field, flag](const std::string& text) {
        const auto unit =
            text.empty() ? std::string::npos : std::string_view("KMG").find(text.back());
        const bool has_unit = unit != std::string::npos;
        const auto count = parse_count(text.substr(0, text.size() - (has_unit ? 1 : 0)));
        if (!count || *count > std::uint64_t{1} << 32U)
            refuse(flag, "a size such as 4096, 64K, 10M or 1G", text);
        field = *count << (has_unit ? 10 * (unit + 1) : 0);
    };
}

CommandLine::Setter watts_into(double& field, std::string_view flag) {
    return [&field, flag](const std::string& text) {
        const auto watts = parse_number(text);
        if (!watts) refuse(flag, "a number of watts", text);
        field = *watts;
    };
}

CommandLine::Setter path_into(std::filesystem::path& field, std::string_view flag) {
    return [&field, flag](const std::string& text) {
        if (text.empty()) refuse(flag, "a path", text);
        field = text;
    };
}

Injection parse_injection(std::string_view text) {
    const auto fault = parse_fault_spec(text);
    if (const auto injection = fault ? as_injection(*fault) : std::nullopt) return *injection;
    refuse("--inject",
           "slow:WORKER:FACTOR[@T], slowcpu:WORKER:FACTOR[@T], freeze:WORKER@T or kill:WORKER@T, "
           "with WORKER and FACTOR from 1",
           text);
}

void require(bool holds, const char* complaint) {
    if (!holds) throw UsageError(complaint);
}

// No flag can give a negative number, but a program that fills in Options itself can.
void refuse_negative_fields(const Options& options) {
    const std::initializer_list<std::pair<std::string_view, double>> fields{
        {"workers", options.workers},
        {"cpus_per_task", options.cpus_per_task},
        {"gpus_per_task", options.gpus_per_task},
        {"walltime", options.walltime},
        {"retries", options.retries},
        {"progress_total", options.progress_total},
        {"timeout", options.timeout}};
    for (const auto& [name, value] : fields) {
        if (!(value >= 0)) throw UsageError(fmt::format("Options::{} cannot be negative", name));
    }
}

}  // namespace

CommandLine::Setter duration_into(double& field, std::string_view flag) {
    return [&field, flag](const std::string& text) {
        const auto seconds = parse_duration(text);
        if (!seconds) refuse(flag, "a time such as 90, 1.5s, 10m, 2h or 1:30:00", text);
        field = *seconds;
    };
}

void add_run_options(CommandLine& line, Options& options) {
    line.option("-n,--workers", "N", count_into(options.workers, "--workers", 1),
                "Workers, when started without mpirun (default: one per CPU)");
    line.option("--cpus-per-task", "N", count_into(options.cpus_per_task, "--cpus-per-task", 1),
                "Bind each worker's tasks to N CPUs (hardware threads), and set OMP_NUM_THREADS "
                "and its like for BLAS");
    line.option(
        "--gpus-per-task", "N",
        [&options](const std::string& text) {
            count_into(options.gpus_per_task, "--gpus-per-task", 0)(text);
            if (options.gpus_per_task == 0) options.gpus_per_task = gpus_declined;
        },
        "Give each worker N GPUs of its own (default: as the Slurm job names)");
    line.option("--out", "RUN", path_into(options.out, "--out"),
                "The run's folder (default: a new one under gruppetto-runs/)");
    line.flag("--overwrite", options.overwrite, "Replace the run that RUN holds");
    line.flag_with_value(
        "--resume",
        [&options](const std::string& value) {
            if (value != "true" && value != "force")
                refuse("--resume", "no value or =force", value);
            options.resume = true;
            options.force_resume = value == "force";
        },
        "Skip tasks that have a result in RUN; =force accepts a changed program");
    line.option(
        "--policy", "NAME[:K=V,...]",
        [&options](const std::string& text) { options.policy = text; },
        "What to do about stragglers (default adaptive); see `gruppetto policies`");
    line.flag("--idempotent", options.idempotent,
              "Promise that two attempts of a task may run at once, which allows copies");
    line.option("--retries", "N", count_into(options.retries, "--retries", 0),
                "Further attempts for a task that fails (default 0)");
    line.flag("--fail-fast", options.fail_fast, "Stop the run when a task has failed for good");
    line.option("--timeout", "T", duration_into(options.timeout, "--timeout"),
                "Fail an attempt after T: 90, 1.5s, 10m, 2h or 1:30:00");
    line.option("--walltime", "T", duration_into(options.walltime, "--walltime"),
                "Stop in good order before T (default: the Slurm job's limit)");
    line.flag("--requeue", options.requeue,
              "Requeue the Slurm batch job until the run is finished");
    line.option("--workdir", "DIR", path_into(options.workdir, "--workdir"),
                "Where tasks start (default: here)");
    line.flag("-k,--keep-order", options.keep_order,
              "Print tasks' output in the order of the input");
    line.flag("--quiet", options.quiet, "Do not print tasks' output; `gruppetto output` has it");
    line.option("--joblog", "FILE", path_into(options.joblog, "--joblog"),
                "Write a line for each task that has ended, as GNU parallel does");
    line.option(
        "--progress-regex", "RE",
        [&options](const std::string& text) { options.progress_regex = text; },
        "Find progress in what tasks print, as with 'step (\\d+) of (\\d+)'");
    line.option(
        "--progress-total", "N",
        [&options](const std::string& text) {
            options.progress_total = parse_number(text).value_or(0);
            if (options.progress_total <= 0) refuse("--progress-total", "a number over 0", text);
        },
        "The total for a --progress-regex that finds only a count");
    line.option("--history", "RUN", path_into(options.history, "--history"),
                "Start first the tasks that took longest in an earlier run");
    line.flag("--serial", options.serial, "One task at a time, without MPI and with live output");
    line.option(
        "--exclude", "HOST[,HOST]",
        [&options](const std::string& text) {
            for (const std::string_view host : split(text, ',')) options.exclude.emplace_back(host);
        },
        "Give these hosts no tasks");
    line.option("--journal-limit", "SIZE", size_into(options.journal_limit, "--journal-limit"),
                "Keep kernels' results over SIZE, such as 10M, out of the journal");
    line.option(
        "--journal-results", "yes|no",
        [&options](const std::string& text) {
            if (text != "yes" && text != "no") refuse("--journal-results", "yes or no", text);
            options.journal_results = text == "yes";
        },
        "With no, keep all kernels' results out of the journal");
    line.flag("--keep-values", options.keep_values,
              "Write kernels' inputs and results into run.h5");
    line.option(
        "--seed", "S",
        [&options](const std::string& text) {
            options.seed = parse_count(text);
            if (!options.seed) refuse("--seed", "a whole number from 0", text);
        },
        "Derive each task's seed from S and its content, not from its number");
    line.option(
        "--transport", "auto|mpi|tcp",
        [&options](const std::string& text) { options.transport = text; },
        "How nodes talk (default: MPI wherever it survives a lost host)");
    line.option(
        "--interface", "NAME", [&options](const std::string& text) { options.interface = text; },
        "The network interface on which the master listens (default: all)");
    line.option("--lost-after", "T", duration_into(options.lost_after, "--lost-after"),
                "Give a silent worker's tasks to others after T (default 10s)");
    line.option("--idle-watts", "W", watts_into(options.idle_watts, "--idle-watts"),
                "A host's idle power, for the energy model (default 100)");
    line.option("--peak-watts", "W", watts_into(options.peak_watts, "--peak-watts"),
                "A host's power with every core busy (default 300)");
    line.option(
        "--inject", "FAULT",
        [&options](const std::string& text) { options.inject.push_back(text); },
        "A real fault, for demos and tests:\nslow:WORKER:FACTOR[@T], "
        "slowcpu:WORKER:FACTOR[@T],\nfreeze:WORKER@T or "
        "kill:WORKER@T");
}

void apply_flags(std::string_view flags, std::string_view source, Options& options) {
    try {
        CommandLine line(
            fmt::format("{} holds flags for a program that is linked with Gruppetto.", source));
        add_run_options(line, options);
        const Arguments rest = line.parse(shell_words(flags));
        if (!rest.empty()) throw UsageError(fmt::format("'{}' is no option", printable(rest[0])));
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}: {}", source, error.what()));
    }
}

void apply_options_variable(const Environment& environment, Options& options) {
    const auto flags = value_in(environment, options_variable);
    if (!flags) return;
    // What the variable says about an existing run replaces what the program says.
    Options changed = options;
    changed.overwrite = changed.resume = changed.force_resume = false;
    apply_flags(*flags, options_variable, changed);
    if (!changed.overwrite && !changed.resume) {
        changed.overwrite = options.overwrite;
        changed.resume = options.resume;
        changed.force_resume = options.force_resume;
    }
    options = changed;
}

std::optional<Campaign> campaign_in(const Environment& environment) {
    const auto [name, jobs] =
        split_once(value_in(environment, campaign_variable).value_or(""), '/');
    if (name.empty()) return std::nullopt;
    return Campaign{std::string(name), static_cast<unsigned>(parse_count(jobs).value_or(1))};
}

void add_join_options(CommandLine& line, Options& options) {
    line.option("-n,--workers", "N", count_into(options.workers, "--workers", 1),
                "Workers to add (default: as many as the CPUs hold)");
    line.option("--walltime", "T", duration_into(options.walltime, "--walltime"),
                "Leave in good order before T (default: the Slurm job's limit)");
    line.option(
        "--interface", "NAME", [&options](const std::string& text) { options.interface = text; },
        "Reach the master on its interface of this name (default: on any)");
}

Plan make_plan(Options options, Environment environment) {
    options.resume = options.resume || options.force_resume;
    const bool takes_jobs_gpus = options.gpus_per_task == 0;
    if (options.gpus_per_task == gpus_declined) options.gpus_per_task = 0;
    refuse_negative_fields(options);
    require(options.lost_after >= 1, "--lost-after takes at least 1 s");
    require(options.idle_watts >= 0 && options.peak_watts >= options.idle_watts,
            "--idle-watts must lie between 0 and --peak-watts");
    require(!options.resume || !options.overwrite, "--resume and --overwrite exclude each other");
    require(!options.resume || !options.out.empty(), "--resume needs --out, to name the run");
    require(
        options.journal_results || !options.keep_values,
        "--keep-values takes the results from the journal, so it excludes --journal-results=no");
    require(!options.requeue || !options.out.empty(), "--requeue needs --out, to name the run");
    require(!options.serial || !started_by_launcher(), "--serial runs without mpirun or srun");
    require(options.progress_total == 0 || !options.progress_regex.empty(),
            "--progress-total needs --progress-regex, to find the count");
    if (options.transport != "auto" && options.transport != "mpi" && options.transport != "tcp")
        refuse("--transport", "auto, mpi or tcp", options.transport);
    require(options.transport != "tcp" || !started_by_launcher(),
            "--transport tcp runs without mpirun or srun, whose ranks talk MPI");
    check_policy(options.policy);
    if (!options.progress_regex.empty()) check_progress_regex(options.progress_regex);

    // Take the job's task size only in a bare start. If the user runs mpirun or srun, the launcher
    // has applied it already.
    const auto allocation = Allocation::of(environment);
    if (allocation && (!started_by_launcher() || std::getenv(supervisor_variable) != nullptr)) {
        if (options.cpus_per_task == 0)
            options.cpus_per_task = static_cast<int>(allocation->cpus_per_task);
        if (takes_jobs_gpus) options.gpus_per_task = static_cast<int>(allocation->gpus_per_task);
    }

    std::error_code error;
    const auto workdir =
        std::filesystem::canonical(options.workdir.empty() ? "." : options.workdir, error);
    if (error || !std::filesystem::is_directory(workdir, error)) {
        throw UsageError(fmt::format("--workdir {}: {}", printable(options.workdir.string()),
                                     error ? error.message() : "not a folder"));
    }
    if (!options.workdir.empty()) set_in(environment, "PWD", workdir.string());
    options.workdir = workdir;
    // A task that is itself a farm must not write to this run.
    erase_from(environment, options_variable);
    const std::optional<Campaign> campaign = campaign_in(environment);
    erase_from(environment, campaign_variable);

    Plan plan{.options = options,
              .injections = {},
              .environment = std::move(environment),
              .allocation = allocation,
              .program = {},
              .campaign = campaign};
    for (const std::string& fault : options.inject)
        plan.injections.push_back(parse_injection(fault));
    std::stable_sort(plan.injections.begin(), plan.injections.end(),
                     [](const Injection& a, const Injection& b) { return a.at < b.at; });
    return plan;
}

Plan make_plan_for_kernels(Options options, Environment environment) {
    Plan plan = make_plan(std::move(options), std::move(environment));
    plan.kernels = true;
    plan.program = linked_program_files();
    plan.invocation = {beginning().arguments, beginning().folder};
    plan.invocation.words.at(0) = std::filesystem::read_symlink("/proc/self/exe");
    return plan;
}

}  // namespace gruppetto
