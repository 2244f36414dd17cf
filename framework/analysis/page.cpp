#include "analysis/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/charts.hpp"
#include "analysis/page_style.hpp"
#include "analysis/resource_use.hpp"
#include "analysis/savings.hpp"
#include "analysis/stories.hpp"
#include "analysis/svg.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_listed = 20;
constexpr double least_saving_shown = 0.02;  // of the makespan; the estimate is no finer

// Cells are plain text.
std::string table_row(const Cells& cells, std::string_view element = "td") {
    std::string html = "<tr>";
    for (const std::string& cell : cells)
        html += fmt::format("<{0}>{1}</{0}>", element, escaped(cell));
    return html + "</tr>";
}

std::string table_of(const Cells& heads, const std::string& rows, std::size_t count,
                     std::string_view if_empty) {
    if (count == 0) return fmt::format("<p class=note>{}</p>", if_empty);
    return fmt::format(
        "<table>{}{}</table>{}", table_row(heads, "th"), rows,
        count > most_listed
            ? fmt::format("<p class=note>These are the worst {} of {}.</p>", most_listed, count)
            : "");
}

std::string section(std::string_view id, std::string_view heading, const std::string& content) {
    return fmt::format("<section id={}><h2>{}</h2>{}</section>\n", id, heading, content);
}

std::string cards(const Summary& summary, Seconds unmitigated) {
    const auto card = [](const std::string& figure, const std::string& meaning) {
        return fmt::format("<div><b>{}</b><small>{}</small></div>", escaped(figure),
                           escaped(meaning));
    };
    const Seconds saving = unmitigated - summary.makespan;
    std::string saved = card(format_duration(std::fmax(saving, 0)) + " saved",
                             fmt::format("estimated by simulation: {} without mitigation",
                                         format_duration(std::fmax(unmitigated, 0))));
    if (std::isnan(unmitigated)) {
        saved = card("Nothing saved", summary.refused_copies > 0
                                          ? "copies need --idempotent"
                                          : "no task was copied, moved or held back");
    } else if (saving < least_saving_shown * summary.makespan) {
        saved =
            card("No saving shown", "by what was measured, a plain queue would have done as well");
    }
    return "<div class=cards>" +
           card(format_duration(summary.makespan),
                fmt::format("{} of {} succeeded on {}", summary.succeeded,
                            counted(summary.tasks(), "task"),
                            counted(summary.workers_in_last_session, "worker"))) +
           saved +
           card(fmt::format("{:.1f}% wasted",
                            summary.busy_seconds > 0
                                ? 100 * summary.wasted_seconds / summary.busy_seconds
                                : 0),
                fmt::format("of worker time; {}, {}, {}", counted(summary.copies, "copy", "copies"),
                            counted(summary.reruns, "rerun"), counted(summary.moves, "move"))) +
           card(format_energy(summary.energy_joules), describe_sources(summary.energy_sources)) +
           "</div>\n";
}

std::string energy_note(const Summary& summary) {
    return fmt::format("<p class=note>{} useful, {} wasted and {} idle.</p>",
                       format_energy(summary.useful_joules), format_energy(summary.wasted_joules),
                       format_energy(summary.idle_joules()));
}

std::string hosts_table(const std::vector<SuspectHost>& suspects) {
    std::string rows;
    for (std::size_t index = 0; index < std::min(suspects.size(), most_listed); ++index) {
        const SuspectHost& host = suspects[index];
        rows += table_row({std::to_string(index + 1), host.host,
                           host.lost_seconds > 0 ? format_duration(host.lost_seconds) : "-",
                           describe(host) + (host.evidence.empty() ? "" : ": " + host.evidence),
                           host.findings.empty() ? "unknown" : describe(host.findings)});
    }
    return table_of({"", "host", "time lost", "what happened", "likely cause"}, rows,
                    suspects.size(), "None.");
}

std::string causes_table(const std::vector<Straggler>& stragglers) {
    std::string rows;
    const auto counts = count_causes(stragglers);
    for (const auto& [cause, count] : counts)
        rows += table_row({std::string(words_for(cause)), std::to_string(count)});
    return table_of({"likely cause", "attempts"}, rows, counts.size(), "No attempt straggled.");
}

std::string stragglers_table(const RunView& run, const std::vector<Straggler>& stragglers) {
    std::vector<const Straggler*> worst;
    worst.reserve(stragglers.size());
    for (const Straggler& straggler : stragglers) worst.push_back(&straggler);
    const auto delay = [](const Straggler* each) {
        return each->attempt->seconds() * (1 - 1 / each->lateness) + each->attempt->master_wait;
    };
    std::stable_sort(worst.begin(), worst.end(),
                     [&](auto* a, auto* b) { return delay(a) > delay(b); });
    worst.resize(std::min(worst.size(), most_listed));
    std::string rows;
    for (const Straggler* straggler : worst) {
        const AttemptView& attempt = *straggler->attempt;
        rows += table_row({run.declared.label_of(attempt.tasks.first),
                           printable(run.name_of_task(attempt.tasks.first), 40),
                           std::to_string(number_of(attempt.worker)),
                           fmt::format("{:.1f}×", straggler->lateness),
                           std::string(name_of(attempt.outcome)), describe(straggler->findings)});
    }
    return table_of({"task", "what it runs", "worker", "slower by", "outcome", "likely cause"},
                    rows, stragglers.size(), "None.");
}

// Those that have failed come first.
std::string use_tables(const RunView& run) {
    constexpr std::size_t most_tasks_shown = 500;
    std::string steps = table_row(heads_of_steps(), "th");
    for (const StepUse& step : step_uses(run)) steps += table_row(cells_of(step));
    std::array<std::vector<std::string>, 2> rows;
    each_task_use(run, [&](const TaskUse& use) {
        std::vector<std::string>& own = rows[use.status == TaskStatus::failed ? 0 : 1];
        if (own.size() < most_tasks_shown) own.push_back(table_row(cells_of(use)));
    });
    rows[1].resize(std::min(rows[1].size(), most_tasks_shown - rows[0].size()));
    const std::size_t shown = rows[0].size() + rows[1].size();
    return fmt::format(
        "<table>{}</table><details><summary>{}</summary><table>{}{}{}</table></details>", steps,
        shown == run.summary.tasks()
            ? "Each task"
            : fmt::format("{} of the tasks; gruppetto report --tasks has all", shown),
        table_row(heads_of_tasks(), "th"), join(rows[0], ""), join(rows[1], ""));
}

}  // namespace

std::string report_page(const History& history, std::string_view title) {
    const RunView run(history);
    const std::vector<Straggler> stragglers = find_stragglers(run);
    const std::vector<SuspectHost> suspects = rank_hosts(run, stragglers);
    const Summary& summary = run.summary;
    const std::string trouble =
        summary.failed + summary.cancelled + summary.unfinished == 0
            ? ""
            : fmt::format(
                  " {} failed,{}{} and {} unfinished.", counted(summary.failed, "task"),
                  summary.cancelled > 0 ? fmt::format(" {} cancelled,", summary.cancelled) : "",
                  summary.skipped > 0 ? fmt::format(" {} skipped,", summary.skipped) : "",
                  counted(summary.unfinished, "is", "are"));
    return fmt::format(
               R"(<!doctype html><html lang=en><meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
<meta name=viewport content="width=device-width"><title>{0} · Gruppetto</title><style>{1}</style>
<main><header><p>Gruppetto · {0} · policy {2}</p><h1>{3}</h1></header>
)",
               escaped(title), page_style, escaped(summary.policy),
               escaped(main_finding(run, stragglers, suspects) + trouble, 1000)) +
           cards(summary, makespan_unmitigated(run, stragglers)) +
           section("timeline", "Timeline", timeline_chart(run, stragglers, suspects)) +
           "<div class=pair>" + section("speed", "Speed", speed_chart(run)) +
           section("times", "Task times", task_times_chart(run)) +
           section("power", "Power", power_chart(run) + energy_note(summary)) +
           section("causes", "Causes", causes_table(stragglers)) + "</div>" +
           section("hosts", "Suspect hosts", hosts_table(suspects)) +
           section("stragglers", "Stragglers", stragglers_table(run, stragglers)) +
           section("use", "What the steps used", use_tables(run)) + "</main></html>\n";
}

}  // namespace gruppetto
