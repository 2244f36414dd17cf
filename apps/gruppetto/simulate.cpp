// gruppetto simulate: what each policy would do for a job, in virtual time.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/page.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "export_file.hpp"
#include "policies.hpp"
#include "simulate_output.hpp"
#include "simulated_journal.hpp"
#include "table_options.hpp"
#include "task_input.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

constexpr std::uint64_t most_drawn_tasks = 20'000'000;
constexpr std::uint64_t most_seeds = 10'000;

struct Question {
    std::optional<std::string> trace;
    std::string comment;
    std::vector<std::string> jobs;
    std::uint64_t tasks = 0;
    std::optional<std::string> durations;
    std::vector<std::string> classes;  // parsed last, as one may read a trace under --comment
    sim::Conditions conditions;
    std::vector<std::string> policies;
    std::vector<sim::Slowness> readings;
    std::uint64_t first_seed = 1;
    std::uint64_t seeds = 1;
    bool json = false;
    std::optional<std::string> page;
};

CommandLine::Setter whole_number(std::uint64_t& field, const char* flag, std::uint64_t least,
                                 std::uint64_t most) {
    return [=, &field](const std::string& text) {
        const auto count = parse_count(text);
        if (!count || *count < least || *count > most) {
            throw UsageError(fmt::format("{} takes a whole number from {} to {}, not '{}'", flag,
                                         least, most, printable(text)));
        }
        field = *count;
    };
}

Seconds time_between(const char* flag, const std::string& text, Seconds least, Seconds most) {
    const auto time = parse_duration(text);
    if (time && *time >= least && *time <= most) return *time;
    throw UsageError(fmt::format("{} takes a time from {} s to {} s, such as 20ms, not '{}'", flag,
                                 least, most, printable(text)));
}

// `names` are in the order of the enumeration.
template <class Enum>
Enum one_of(const char* flag, const std::string& text, const std::vector<std::string>& names) {
    const auto found = std::find(names.begin(), names.end(), text);
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    throw UsageError(
        fmt::format("{} takes {}, not '{}'", flag, join(names, " or "), printable(text)));
}

void read_checkpoints(const std::string& text, sim::Conditions& conditions) {
    constexpr std::uint64_t most_checkpoints = 1'000'000;
    const auto [number, cost] = split_once(text, ':');
    std::uint64_t count = 0;
    whole_number(count, "--checkpoints", 1, most_checkpoints)(std::string(number));
    conditions.checkpoints = static_cast<double>(count + 1);  // the last is the task's end
    if (number.size() < text.size())
        conditions.checkpoint_cost = time_between("--checkpoints", std::string(cost), 0, 1e6);
}

void add_workload_options(CommandLine& line, Question& question) {
    using Text = const std::string&;
    line.option(
        "--trace", "PATH", [&](Text path) { question.trace = path; },
        "A run's folder, a trace in CSV, or the output of sacct --parsable2; - reads one.\n"
        "Also a task file in which each line declares its time");
    add_comment_option(line, question.comment);
    line.option(
        "--job", "NAME", [&](Text name) { question.jobs.push_back(name); },
        "Only this job of the trace; may be repeated");
    line.option("--tasks", "N", whole_number(question.tasks, "--tasks", 1, most_drawn_tasks),
                "Instead of a trace, draw N tasks");
    line.option(
        "--durations", "DISTRIBUTION", [&](Text text) { question.durations = text; },
        "Of drawn tasks (default constant:1): constant:T, lognormal:MEDIAN:SIGMA,\n"
        "pareto:LEAST:ALPHA or bimodal:SHORT:LONG:SHARE");
    line.option(
        "--slowness", "task|attempt",
        [&](Text text) {
            question.readings.push_back(
                one_of<sim::Slowness>("--slowness", text, {"task", "attempt"}));
        },
        "Whether a long duration is the task's own work, or one attempt's bad luck;\n"
        "may be repeated (default: both in the table, task in JSON)");
    line.option(
        "--progress", "KIND",
        [&](Text text) {
            question.conditions.progress =
                one_of<sim::Progress>("--progress", text, {"exact", "noisy", "phased", "none"});
        },
        "exact, noisy, phased or none (default: as recorded, else exact)");
    line.option(
        "--checkpoints", "N[:COST]",
        [&](Text text) { read_checkpoints(text, question.conditions); },
        "Each task offers its state N times, and so can be moved; carrying it takes COST");
    line.option(
        "--idempotent", "yes|no",
        [&](Text text) {
            question.conditions.idempotent = one_of<bool>("--idempotent", text, {"no", "yes"});
        },
        "Whether tasks may be copied (default yes; a real run's default is no)");
}

void add_cluster_options(CommandLine& line, Question& question) {
    sim::Conditions& conditions = question.conditions;
    using Text = const std::string&;
    line.option(
        "-n,--workers", "N[:K=V,...]", [&](Text text) { question.classes.push_back(text); },
        "A class of workers; may be repeated (default: as many as the job had). Keys:\n"
        "per-host=1, speed=1, spread=0, load=0, idle-watts=100, peak-watts=300,\n"
        "replay=TRACE, replay-job=NAME; for tasks with shapes, each host's gpus and mem");
    line.option(
        "--inject", "FAULT",
        [&](Text text) { conditions.faults.push_back(sim::parse_fault(text)); },
        "slow:WORKER:FACTOR[@T[..UNTIL]], the same with slowcpu or slowio,\n"
        "bursts:WORKER:FACTOR:BURST:CALM, freeze:WORKER@T[..UNTIL] or kill:WORKER@T.\n"
        "WORKER may be a host, such as node2, or a share of the workers, and a time\n"
        "a share of the job, such as 5%");
    line.option(
        "--delay", "T", [&](Text text) { conditions.delay = time_between("--delay", text, 0, 1); },
        "Of every message (default 0.05ms)");
    line.option(
        "--report-period", "T",
        [&](Text text) {
            conditions.report_period = time_between("--report-period", text, 0.01, 1e6);
        },
        "Between a worker's reports (default: as in a real run, or longer for long jobs)");
}

Question parse_question(const Arguments& arguments) {
    Question question;
    CommandLine line(
        "Usage: gruppetto simulate ([--trace] PATH | --tasks N) [OPTIONS]\n\n"
        "Runs a job under each policy in virtual time, with the code of a real run.",
        "Example: gruppetto simulate --tasks 200 -n 32 --inject slow:10%:5 --seeds 10");
    add_workload_options(line, question);
    add_cluster_options(line, question);
    line.option(
        "--policy", "NAME[:K=V,...]",
        [&](const std::string& policy) {
            check_policy(policy);
            question.policies.push_back(policy);
        },
        "May be repeated; the first is the baseline (default: none and adaptive)");
    line.option("--seed", "S", whole_number(question.first_seed, "--seed", 0, UINT64_MAX),
                "The first seed (default 1)");
    line.option("--seeds", "N", whole_number(question.seeds, "--seeds", 1, most_seeds),
                "Means over N seeds, with 95% intervals (default 1)");
    line.flag("--json", question.json, "A list with an object for each job and policy");
    line.option(
        "--html", "FILE", [&](const std::string& path) { question.page = path; },
        "Write only the report page, of the last policy with the first seed");
    Arguments words = line.parse(arguments);
    std::error_code absent;
    if (words.size() == 1 && !question.trace && question.tasks == 0 &&
        std::filesystem::exists(words[0], absent))
        question.trace = std::exchange(words, {})[0];
    if (!words.empty()) {
        throw UsageError(fmt::format("'{}' is no option; a run or a trace goes after --trace",
                                     printable(words[0])));
    }
    for (const std::string& text : question.classes)
        question.conditions.classes.push_back(sim::parse_worker_class(text, question.comment));
    if (question.trace.has_value() == (question.tasks > 0)) {
        throw UsageError("simulate needs either --trace PATH or --tasks N");
    }
    if (question.trace && question.durations) throw UsageError("--durations goes with --tasks");
    if (!question.trace && !question.jobs.empty()) throw UsageError("--job goes with --trace");
    if (question.page && question.json) throw UsageError("--html and --json exclude each other");
    if (question.policies.empty()) question.policies = {"none", "adaptive"};
    if (question.readings.empty()) {
        question.readings = {sim::Slowness::task};
        const bool all_equal =
            !question.trace && question.durations.value_or("constant").starts_with("constant");
        if (!question.json && !all_equal) question.readings.push_back(sim::Slowness::attempt);
    }
    return question;
}

sim::Job drawn_job(const Question& question, std::uint64_t seed) {
    return sim::draw_job(question.durations.value_or("constant:1"), question.tasks, seed);
}

std::vector<sim::Job> chosen_jobs(const Question& question) {
    std::vector<sim::Job> chosen;
    if (!question.trace) {
        chosen.push_back(drawn_job(question, question.first_seed));
        return chosen;
    }
    std::vector<sim::Job> all =
        sim::load_jobs(*question.trace, question.comment,
                       [](TextFile&& file) { return parse_task_file(std::move(file)); });
    if (question.jobs.empty()) return all;
    for (const std::string& name : question.jobs) {
        const auto found = std::find_if(all.begin(), all.end(),
                                        [&](const sim::Job& job) { return job.name == name; });
        if (found == all.end()) {
            std::string names;
            for (const sim::Job& job : all) names += (names.empty() ? "" : ", ") + job.name;
            throw UsageError(fmt::format("{} has no job '{}'; it has {}",
                                         printable(*question.trace), printable(name),
                                         printable(names)));
        }
        chosen.push_back(*found);
    }
    return chosen;
}

Comparison compare_policies(const Question& question, const sim::Job& job, sim::Slowness slowness) {
    Comparison comparison{
        .job = job.name, .tasks = job.tasks.size(), .left_out = job.left_out, .slowness = slowness};
    for (const std::string& policy : question.policies) comparison.policies.push_back({policy});
    for (std::uint64_t index = 0; index < question.seeds; ++index) {
        const std::uint64_t seed = question.first_seed + index;
        std::optional<sim::Job> redrawn;
        if (job.drawn && index > 0) redrawn = drawn_job(question, seed);
        sim::Trial trial(redrawn ? *redrawn : job, question.conditions, slowness, seed);
        if (index == 0) {
            comparison.workers = trial.scenario().workers.size();
            comparison.report_period = trial.scenario().settings.timing.report_period;
        }
        for (PolicyRuns& runs : comparison.policies) runs.by_seed.push_back(trial.run(runs.policy));
    }
    return comparison;
}

void write_page(const Question& question) {
    const std::vector<sim::Job> jobs = chosen_jobs(question);
    if (jobs.size() != 1)
        throw UsageError(fmt::format("--html shows one job, and there are {}; choose it with --job",
                                     jobs.size()));
    const sim::Trial trial(jobs[0], question.conditions, question.readings[0], question.first_seed);
    export_to(*question.page, [&](BufferedOutput& out) {
        const Bytes journal = journal_of(trial, question.conditions, question.policies.back());
        out.write(report_page(History(journal, 0), "a simulation of " + jobs[0].name));
    });
}

}  // namespace

int simulate_verb(const Arguments& arguments) {
    const Question question = parse_question(arguments);
    if (question.page) {
        write_page(question);
        return exit_code::success;
    }
    const auto print = [](const std::string& text) {
        write_all(STDOUT_FILENO, text, "standard output");
    };
    std::vector<Comparison> comparisons;
    for (const sim::Job& job : chosen_jobs(question)) {
        for (const sim::Slowness slowness : question.readings) {
            comparisons.push_back(compare_policies(question, job, slowness));
            if (question.json) continue;
            print((comparisons.size() > 1 ? "\n" : "") + comparison_table(comparisons.back()));
        }
    }
    if (question.json) print(comparisons_json(comparisons));
    return exit_code::success;
}

}  // namespace gruppetto
