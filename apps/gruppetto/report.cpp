// gruppetto report: how a run went.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/csv_writer.hpp"
#include "analysis/page.hpp"
#include "analysis/perfetto.hpp"
#include "analysis/resource_use.hpp"
#include "analysis/stories.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "export_file.hpp"
#include "record/hdf5/mending.hpp"
#include "record/summary.hpp"
#include "task_input.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

std::string as_json(const RunView& run) {
    const Summary& summary = run.summary;
    const std::vector<Straggler> stragglers = find_stragglers(run);
    std::map<std::string, std::uint64_t> causes;
    for (const auto& [cause, count] : count_causes(stragglers))
        causes.emplace(name_of(cause), count);
    std::vector<std::string> suspects;
    for (const SuspectHost& suspect : rank_hosts(run, stragglers)) suspects.push_back(suspect.host);
    std::vector<std::uint32_t> flagged;
    std::vector<std::uint32_t> benched;
    std::size_t lost = 0;
    for (const auto& [id, worker] : summary.workers) {
        if (!worker.flags.empty()) flagged.push_back(number_of(id));
        if (worker.benched) benched.push_back(number_of(id));
        if (worker.lost) ++lost;
    }
    const nlohmann::ordered_json json{{"tasks", summary.tasks()},
                                      {"succeeded", summary.succeeded},
                                      {"failed", summary.failed},
                                      {"skipped", summary.skipped},
                                      {"cancelled", summary.cancelled},
                                      {"unfinished", summary.unfinished},
                                      {"workers", summary.workers_in_last_session},
                                      {"workers_lost", lost},
                                      {"flagged_workers", flagged},
                                      {"flagged_hosts", summary.flagged_hosts},
                                      {"benched_workers", benched},
                                      {"suspect_hosts", suspects},
                                      {"causes", causes},
                                      {"policy", summary.policy},
                                      {"makespan_seconds", summary.makespan},
                                      {"copies", summary.copies},
                                      {"copies_won", summary.copies_won},
                                      {"reruns", summary.reruns},
                                      {"moves", summary.moves},
                                      {"wasted_seconds", summary.wasted_seconds},
                                      {"energy_joules", summary.energy_joules},
                                      {"useful_joules", summary.useful_joules},
                                      {"wasted_joules", summary.wasted_joules},
                                      {"idle_joules", summary.idle_joules()},
                                      {"energy_source", name_of_sources(summary.energy_sources)}};
    return json.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string suspects_and_causes(const RunView& run) {
    constexpr std::size_t most_named = 8;
    const std::vector<Straggler> stragglers = find_stragglers(run);
    std::vector<std::string> causes;
    for (const auto& [cause, count] : count_causes(stragglers))
        causes.push_back(fmt::format("{} ({})", words_for(cause), count));
    std::string text =
        causes.empty() ? ""
                       : fmt::format("likely causes of {}: {}\n",
                                     counted(stragglers.size(), "straggler"), join(causes, ", "));
    std::vector<SuspectHost> suspects = rank_hosts(run, stragglers);
    suspects.resize(std::min(suspects.size(), most_named));
    for (const SuspectHost& host : suspects) {
        text += fmt::format(
            "suspect host {}: {}{}{}{}\n", printable(host.host), describe(host),
            host.lost_seconds > 0 ? ", which cost " + format_duration(host.lost_seconds) : "",
            host.evidence.empty() ? "" : "; evidence: " + host.evidence,
            host.findings.empty() ? "" : "; likely cause: " + describe(host.findings));
    }
    return text;
}

std::string as_text(const RunView& run, const std::string& run_name) {
    const Summary& summary = run.summary;
    std::string text = join(describe(summary), "\n") + "\n" + suspects_and_causes(run);
    if (summary.failed > 0) {
        text += fmt::format("`gruppetto report {} --failed` lists the failed tasks\n",
                            path_as_typed(run_name));
    }
    text += fmt::format("\n{:>6}  {:<16} {:<10} {:>9} {:>12} {:>10}  {}\n", "worker", "host",
                        "CPUs", "succeeded", "busy", "Im", "class");
    for (const auto& [id, worker] : summary.workers) {
        const Speed& speed = worker.speed;
        const std::string im = speed.measure == Measure::none ? "-"
                               : speed.measure == Measure::cpu_share
                                   ? fmt::format("{:.2f} CPU", speed.im)
                                   : fmt::format("{:.3g}/s", speed.im);
        text += fmt::format("{:>6}  {:<16} {:<10} {:>9} {:>12} {:>10}  {}\n", number_of(id),
                            printable(worker.enrolled.host), printable(worker.enrolled.cpu_set),
                            worker.succeeded, format_duration(worker.busy_seconds), im,
                            name_of(worker.speed_class));
    }
    return text;
}

// Lists the failed tasks. For commands, the list is itself a task file, with the reasons as
// comments.
std::string failed_tasks(const StoredRun& run) {
    const History& history = run.history();
    const bool kernels = history.has_kernels();
    const Declarations declared(history);
    std::string text;
    for (const auto& [task, failure] : run.history().final_failures()) {
        const std::string_view name = history.group_of(task)->name;
        text += fmt::format("# {}\n", describe_failure(failure, declared.label_of(task), name));
        for (const std::string& line : run.output().error_lines(failure.output)) {
            text += fmt::format("#     {}\n", line);
        }
        Attributes attributes = declared.attributes_of(task);
        attributes.row.clear();
        if (attributes[Key::added_from] == ".") attributes[Key::added_from].clear();
        if (!kernels) text += as_task_line(name, attributes) + "\n";
    }
    return text;
}

// `each_row` is called twice, first for the columns' widths.
void write_aligned(BufferedOutput& out, const Cells& heads, const auto& each_row) {
    std::vector<std::size_t> widths(heads.size());
    const auto with_heads = [&](const auto& visit) {
        visit(heads);
        each_row([&](Cells cells) {
            for (std::string& cell : cells) cell = printable(cell, 256);
            visit(cells);
        });
    };
    with_heads([&](const Cells& cells) {
        for (std::size_t column = 0; column < cells.size(); ++column)
            widths[column] = std::max(widths[column], cells[column].size());
    });
    with_heads([&](const Cells& cells) {
        std::string line;
        for (std::size_t column = 0; column + 1 < cells.size(); ++column)
            line += fmt::format("{:<{}}  ", cells[column], widths[column]);
        out.write(line + cells.back() + '\n');
    });
}

void write_uses(const RunView& run, BufferedOutput& out) {
    write_aligned(out, heads_of_tasks(), [&](const auto& visit) {
        each_task_use(run, [&](const TaskUse& use) { visit(cells_of(use)); });
    });
    out.write("\n");
    write_aligned(out, heads_of_steps(), [steps = step_uses(run)](const auto& visit) {
        for (const StepUse& step : steps) visit(cells_of(step));
    });
}

void write_causes(TableWriter& table, const RunFigures& figures) {
    const History& history = figures.history;
    table.begin({integer_column("task"), integer_column("attempt"), integer_column("worker"),
                 text_column("host", 0), real_column("lateness", "1"), text_column("cause", 0),
                 text_column("evidence", 0), text_column("name", 0)});
    const RunView run(history);
    for (const Straggler& straggler : find_stragglers(run)) {
        const AttemptView& attempt = *straggler.attempt;
        for (const Finding& finding : straggler.findings) {
            table.add(attempt.tasks.first, attempt.number, number_of(attempt.worker),
                      run.host_of(attempt.worker, attempt.start), straggler.lateness,
                      name_of(finding.cause), finding.evidence,
                      run.declared.name_of(attempt.tasks.first));
        }
    }
}

RecordTable table_named(std::string_view name) {
    std::vector<RecordTable> tables(record_tables.begin(), record_tables.end());
    tables.push_back({"causes", write_causes});
    std::vector<std::string> names;
    for (const RecordTable& table : tables) {
        if (table.name == name) return table;
        names.emplace_back(table.name);
    }
    throw UsageError(
        fmt::format("--csv takes one of {}, not '{}'", join(names, ", "), printable(name)));
}

}  // namespace

int report_verb(const Arguments& arguments) {
    const std::string usage =
        "gruppetto report RUN [--json | --tasks | --failed | --html FILE | --perfetto FILE | --csv "
        "TABLE]";
    bool json = false;
    bool failed = false;
    bool tasks = false;
    std::optional<std::string> page;
    std::optional<std::string> trace;
    std::optional<RecordTable> table;
    CommandLine line(
        "Usage: " + usage + "\n\nSays how a run went. After a crash it also rebuilds RUN/run.h5.",
        "Examples:\n  gruppetto report run1 --html run1.html\n  gruppetto report run1 --csv "
        "attempts > attempts.csv");
    line.flag("--json", json, "The figures as one JSON object");
    line.flag("--tasks", tasks, "What each task and each step used, and should have asked for");
    line.flag("--failed", failed, "The failed tasks with their causes, as a task file");
    line.option(
        "--html", "FILE", [&](const std::string& path) { page = path; },
        "Write a page with charts, which works offline");
    line.option(
        "--perfetto", "FILE", [&](const std::string& path) { trace = path; },
        "Write a trace for Perfetto's viewer");
    line.option(
        "--csv", "TABLE", [&](const std::string& name) { table = table_named(name); },
        "A table of run.h5, or `causes`, as CSV");
    const Arguments words = line.parse(arguments);
    if (words.size() != 1 || line.given().size() > 1) throw UsageError("usage: " + usage);

    const auto run = open_and_mend(words[0]);
    const History& history = run->history();
    export_to(page.value_or(trace.value_or("-")), [&](BufferedOutput& out) {
        if (page) return out.write(report_page(history, words[0]));
        if (trace) return write_perfetto(RunView(history), out);
        if (tasks) return write_uses(RunView(history), out);
        if (failed) return out.write(failed_tasks(*run));
        if (!table)
            return out.write(json ? as_json(RunView(history))
                                  : as_text(RunView(history), words[0]));
        CsvWriter csv(out);
        table->write(csv, RunFigures(history));
    });
    return exit_code::success;
}

}  // namespace gruppetto
