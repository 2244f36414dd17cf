// gruppetto report: how a run went.
#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "record/energy.hpp"
#include "record/stored_run.hpp"
#include "record/summary.hpp"
#include "task_list.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

std::string as_json(const Summary& summary) {
    std::vector<std::uint32_t> flagged;
    std::vector<std::uint32_t> benched;
    std::size_t lost = 0;
    for (const auto& [id, worker] : summary.workers) {
        if (worker.flag) flagged.push_back(rank_of(id));
        if (worker.benched) benched.push_back(rank_of(id));
        if (worker.lost) ++lost;
    }
    const nlohmann::ordered_json json{{"tasks", summary.tasks()},
                                      {"succeeded", summary.succeeded},
                                      {"failed", summary.failed},
                                      {"unfinished", summary.unfinished},
                                      {"workers", summary.workers_in_last_session},
                                      {"workers_lost", lost},
                                      {"flagged_workers", flagged},
                                      {"flagged_hosts", summary.flagged_hosts},
                                      {"benched_workers", benched},
                                      {"policy", summary.policy},
                                      {"makespan_seconds", summary.makespan},
                                      {"copies", summary.copies},
                                      {"copies_won", summary.copies_won},
                                      {"reruns", summary.reruns},
                                      {"moves", summary.moves},
                                      {"wasted_seconds", summary.wasted_seconds},
                                      {"energy_joules", summary.energy_joules},
                                      {"energy_source", energy_source}};
    return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string as_text(const Summary& summary, const std::string& run_name) {
    std::string text = join(describe(summary), "\n") + "\n";
    if (summary.failed > 0) {
        text += fmt::format("`gruppetto report {} --failed` lists the failed tasks\n",
                            shell_quote(run_name));
    }
    text += fmt::format("\n{:>6}  {:<16} {:<10} {:>9} {:>12} {:>10}  {}\n", "worker", "host",
                        "CPUs", "succeeded", "busy", "Im", "class");
    for (const auto& [id, worker] : summary.workers) {
        const Speed& speed = worker.speed;
        const std::string im = speed.measure == Measure::none ? "-"
                               : speed.measure == Measure::cpu_share
                                   ? fmt::format("{:.2f} CPU", speed.im)
                                   : fmt::format("{:.3g}/s", speed.im);
        text += fmt::format("{:>6}  {:<16} {:<10} {:>9} {:>12} {:>10}  {}\n", rank_of(id),
                            printable(worker.enrolled.host), printable(worker.enrolled.cpu_set),
                            worker.succeeded, format_duration(worker.busy_seconds), im,
                            name_of(worker.speed_class));
    }
    return text;
}

// For commands this is a task file: the reasons are comments.
std::string failed_tasks(const StoredRun& run) {
    const History& history = run.history();
    const bool kernels = !history.sessions().empty() && history.sessions().back().kernels;
    std::string text;
    for (const auto& [task, failure] : run.failures()) {
        const std::string_view name = history.group_of(task)->name;
        text += fmt::format("# {}\n", describe_failure(failure, name));
        for (const std::string& line : run.output().error_lines(failure.output)) {
            text += fmt::format("#     {}\n", line);
        }
        if (!kernels) text += as_task_line(name) + "\n";
    }
    return text;
}

}  // namespace

int report_verb(const Arguments& arguments) {
    bool json = false;
    bool failed = false;
    CommandLine line(
        "Usage: gruppetto report RUN [--json | --failed]\n\n"
        "Says how a run went. After a crash it also rebuilds RUN/run.h5.");
    line.flag("--json", json, "The figures as one JSON object");
    line.flag("--failed", failed, "The failed tasks with their causes, as a task file");
    const Arguments words = line.parse(arguments);
    if (words.size() != 1 || (json && failed)) {
        throw UsageError("usage: gruppetto report RUN [--json | --failed]");
    }
    const auto run = open_and_mend(words[0]);
    const std::string text = failed ? failed_tasks(*run)
                             : json ? as_json(summarise(run->history()))
                                    : as_text(summarise(run->history()), words[0]);
    write_all(STDOUT_FILENO, text, "standard output");
    return exit_code::success;
}

}  // namespace gruppetto
