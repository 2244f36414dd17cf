#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/charts.hpp"
#include "analysis/svg.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_rows = 48;
constexpr std::size_t most_marks = 1500;
constexpr double slots_in_a_row = 220;

// The suspects' workers, and evenly spread others. The first row is at the top.
std::map<WorkerId, double> choose_rows(const RunView& run,
                                       const std::vector<SuspectHost>& suspects) {
    const auto& workers = run.summary.workers;
    std::map<WorkerId, double> rows;
    for (const SuspectHost& host : suspects) {
        for (const auto* listed : {&host.lost, &host.benched, &host.slow}) {
            for (auto worker = listed->begin();
                 worker != listed->end() && rows.size() < most_rows / 2; ++worker)
                rows[*worker];
        }
    }
    const std::size_t others =
        workers.size() <= most_rows ? workers.size() : most_rows - rows.size();
    std::size_t index = 0;
    for (const auto& [id, worker] : workers) {
        if (index++ * others % workers.size() < others) rows[id];
    }
    auto height = static_cast<double>(rows.size());
    for (auto& [id, middle] : rows) middle = height-- - 0.5;
    return rows;
}

// Attempts that are too short to tell apart are drawn as one, in the gravest one's colour.
struct Bar {
    enum Look : std::uint8_t { done, copy, late, wasted, failed };
    const AttemptView* first = nullptr;
    Seconds end = 0;
    std::uint64_t tasks = 0;
    Look look = done;
};

Bar::Look look_of(const AttemptView& attempt, bool straggled) {
    if (attempt.has_failed()) return Bar::failed;
    if (!attempt.useful()) return Bar::wasted;
    if (straggled) return Bar::late;
    return attempt.copy ? Bar::copy : Bar::done;
}

void draw(Plot& plot, const RunView& run, const Bar& bar, double middle) {
    constexpr std::array looks{"done", "copy", "late", "wasted", "failed"};
    const AttemptView& first = *bar.first;
    const std::string time = format_duration(bar.end - first.start);
    const std::string tip = bar.tasks > 1
                                ? fmt::format("{} in {}", counted(bar.tasks, "task"), time)
                                : fmt::format("task {}, attempt {}: {}, {}. {}",
                                              run.declared.label_of(first.tasks.first),
                                              first.number, name_of(first.outcome), time,
                                              run.name_of_task(first.tasks.first).substr(0, 40));
    plot.box({first.start, middle - 0.36}, {bar.end, middle + 0.36}, looks.at(bar.look), tip);
}

void draw_attempts(Plot& plot, const RunView& run, const std::vector<Straggler>& stragglers,
                   const std::map<WorkerId, double>& rows) {
    const Seconds slot = run.history.last_time() / slots_in_a_row;
    std::map<WorkerId, Bar> open;
    auto straggler = stragglers.begin();
    for (const AttemptView& attempt : run.attempts) {
        const bool straggled = straggler != stragglers.end() && straggler->attempt == &attempt;
        const bool slowed = straggled && straggler++->slowdown > 1;
        const auto row = rows.find(attempt.worker);
        if (row == rows.end()) continue;
        Bar& bar = open[attempt.worker];
        if (bar.first != nullptr && attempt.end - bar.first->start > 2 * slot)
            draw(plot, run, std::exchange(bar, {}), row->second);
        bar = {bar.first == nullptr ? &attempt : bar.first, attempt.end,
               bar.tasks + attempt.tasks.count, std::max(bar.look, look_of(attempt, slowed))};
    }
    for (const auto& [worker, bar] : open) draw(plot, run, bar, rows.at(worker));
}

// Returns how many found no room.
std::size_t draw_decisions(Plot& plot, const RunView& run, const std::map<WorkerId, double>& rows) {
    std::size_t marks = 0;
    for (const Decision& decision : run.decisions) {
        const Action action = decision.action;
        const auto row = rows.find(decision.worker);
        const bool hands_on =
            action == Action::copy || action == Action::rerun || action == Action::move;
        const bool warns = action == Action::flag || action == Action::stall ||
                           action == Action::lost || action == Action::bench;
        if (row == rows.end() || !(hands_on || warns || action == Action::cancel) ||
            ++marks > most_marks)
            continue;
        const std::string tip = run.describe(decision);
        const std::string_view look = action == Action::move ? "move"
                                      : hands_on             ? "copied"
                                      : warns                ? "flag"
                                                             : "cancel";
        if (const auto target = rows.find(decision.target); hands_on && target != rows.end()) {
            plot.arrow({decision.time, row->second}, {decision.time, target->second}, look, tip);
        } else {
            plot.mark({decision.time, row->second}, look, tip);
        }
    }
    return marks - std::min(marks, most_marks);
}

}  // namespace

std::string timeline_chart(const RunView& run, const std::vector<Straggler>& stragglers,
                           const std::vector<SuspectHost>& suspects) {
    const std::map<WorkerId, double> rows = choose_rows(run, suspects);
    const auto count = static_cast<double>(rows.size());
    Plot plot("Each worker's attempts over time", 1040, count * (count > 16 ? 14 : 22),
              {0, run.history.last_time(), Axis::Unit::seconds}, {0, count, Axis::Unit::hidden},
              130);
    std::set<WorkerId> blamed;
    for (const SuspectHost& host : suspects) {
        for (const auto* listed : {&host.lost, &host.benched, &host.slow})
            blamed.insert(listed->begin(), listed->end());
    }
    for (const auto& [id, middle] : rows) {
        const std::string& host = run.host_of(id);
        plot.label_row(
            middle,
            fmt::format("{} · {}", printable(host.substr(0, host.find('.')), 10), number_of(id)),
            blamed.contains(id) ? "blamed" : "");
    }
    draw_attempts(plot, run, stragglers, rows);
    const std::size_t left_out = draw_decisions(plot, run, rows);
    std::string html = plot.finish() + legend({{"done", "useful"},
                                               {"late", "useful, on a slow worker"},
                                               {"copy", "a copy that won"},
                                               {"wasted", "wasted"},
                                               {"failed", "failed"},
                                               {"flag", "flagged or lost"},
                                               {"copied", "copied"},
                                               {"move", "moved"},
                                               {"cancel", "cancelled"}});
    if (rows.size() < run.summary.workers.size())
        html += fmt::format(
            "<p class=note>{} of {} workers are shown: the suspects first, then an even "
            "sample.</p>",
            rows.size(), run.summary.workers.size());
    if (left_out > 0)
        html += fmt::format("<p class=note>{} are not marked.</p>",
                            counted(left_out, "later decision"));
    return html;
}

}  // namespace gruppetto
