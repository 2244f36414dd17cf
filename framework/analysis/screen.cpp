#include "analysis/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

struct Section {
    std::string heading;
    std::vector<std::string> rows{};
    std::size_t all_rows = 0;  // if `rows` has only the first
};

// Cut or padded to that many cells. A character beyond the small alphabets may take two.
std::string fit(std::string_view text, std::size_t width) {
    const std::string safe = printable(text, 4096);
    std::size_t cells = 0;
    std::size_t fitting = 0;  // bytes that leave room for the dots
    std::size_t fitting_cells = 0;
    for (std::size_t at = 0; at < safe.size(); ++at) {
        const auto byte = static_cast<unsigned char>(safe[at]);
        if ((byte & 0xC0U) == 0x80) continue;
        if (cells + 2 <= width) std::tie(fitting, fitting_cells) = std::pair(at, cells);
        cells += byte >= 0xE0 ? 2 : 1;
    }
    if (cells <= width) return safe + std::string(width - cells, ' ');
    return safe.substr(0, fitting) + std::string(width - fitting_cells, '.');
}

// Tasks that have ended without a result are an x, and even one of them shows.
std::string bar(std::uint64_t succeeded, std::uint64_t unfinished, std::uint64_t all,
                std::size_t width) {
    const auto cells = [&](std::uint64_t tasks) {
        return width * tasks / std::max<std::uint64_t>(all, 1);
    };
    const std::size_t good = cells(succeeded);
    const std::size_t bad =
        std::max<std::size_t>(cells(all - unfinished) - good, succeeded + unfinished < all ? 1 : 0);
    return fmt::format("[{:#<{}}{:x<{}}{:-<{}}]", "", good, "", bad, "", width - good - bad);
}

std::string share_cell(double share) {
    return std::isnan(share) ? "-" : fmt::format("{:.0f}%", 100 * share);
}

Section steps_of(const Snapshot& run, bool is_live, std::size_t columns) {
    const std::size_t name = columns - 60;
    const auto row = [](auto&&... cells) {
        return fmt::format("{} {:<12} {:>17} {:>7} {:>7} {:>12}", cells...);
    };
    Section section{row(fit("STEP", name), "", "DONE", "RUNNING", "FAILED", "LEFT")};
    std::vector<StepSnapshot> steps = run.steps;
    std::ranges::stable_sort(steps, {}, [](const StepSnapshot& step) {
        return std::tuple(step.running == 0, step.failed == 0, step.unfinished() == 0);
    });
    for (const StepSnapshot& step : steps) {
        const std::string left = step.unfinished() == 0 || !is_live ? "-"
                                 : std::isnan(step.left)            ? "unknown"
                                                                    : format_duration(step.left);
        section.rows.push_back(row(fit(step.name.empty() ? "commands" : step.name, name),
                                   bar(step.succeeded, step.unfinished(), step.tasks, 10),
                                   fmt::format("{}/{}", step.succeeded, step.tasks), step.running,
                                   step.failed, left));
    }
    return section;
}

struct HostLine {
    std::uint64_t workers = 0;
    std::uint64_t busy = 0;
    std::map<std::string, std::uint64_t> troubles;  // workers, by what is wrong with them
    bool has_left = true;
    HostSnapshot load;

    void count(const WorkerSnapshot& worker) {
        ++workers;
        busy += worker.task != 0 ? 1 : 0;
        has_left = has_left && worker.activity == "left";
        if (worker.activity == "lost" || worker.activity == "silent" ||
            worker.activity == "benched") {
            ++troubles[worker.activity];
        } else if (worker.speed_class == SpeedClass::low && worker.activity != "left") {
            ++troubles["slow"];
        }
    }
    std::string verdict() const {
        std::vector<std::string> words;
        for (const auto& [word, count] : troubles)
            words.push_back(count == workers ? word : fmt::format("{} {}", count, word));
        if (words.empty()) return has_left ? "has left" : "ok";
        return join(words, ", ");
    }
    // Those in trouble come first, and of the others the least busy, as they may be wasted.
    auto urgency() const {
        std::uint64_t in_trouble = 0;
        for (const auto& [word, count] : troubles) in_trouble += count;
        const auto share = [this](std::uint64_t part) {
            return static_cast<double>(part) / static_cast<double>(workers);
        };
        return std::tuple(has_left, -share(in_trouble), share(busy));
    }
};

Section nodes_of(const Snapshot& run, bool is_live, std::size_t columns) {
    std::map<std::string, HostLine> by_name;
    for (const WorkerSnapshot& worker : run.workers) by_name[worker.host].count(worker);
    for (const HostSnapshot& host : run.hosts) {
        if (by_name.contains(host.name)) by_name[host.name].load = host;
    }
    std::vector<std::pair<std::string, HostLine>> hosts(by_name.begin(), by_name.end());
    std::ranges::stable_sort(hosts, {}, [](const auto& host) { return host.second.urgency(); });
    const auto in_trouble = std::ranges::count_if(
        hosts, [](const auto& host) { return !host.second.troubles.empty(); });
    const std::size_t name = columns - 48;
    const auto row = [](auto&&... cells) {
        return fmt::format("{} {:>9} {:>5} {:>6}  {}", cells...);
    };
    std::string title = fmt::format("NODES: {}", hosts.size());
    if (in_trouble > 0) title += fmt::format(", {} in trouble", in_trouble);
    Section section{row(fit(title, name), "BUSY", "CPU", "MEMORY", "VERDICT")};
    for (const auto& [host, line] : hosts) {
        section.rows.push_back(
            row(fit(host, name), is_live ? fmt::format("{}/{}", line.busy, line.workers) : "-",
                share_cell(line.load.cpu_use), share_cell(line.load.memory_use), line.verdict()));
    }
    return section;
}

Section jobs_of(std::vector<AllocationLine> jobs) {
    const auto is_running = [](const AllocationLine& job) { return job.state == "RUNNING"; };
    const auto running = std::ranges::count_if(jobs, is_running);
    const auto row = [](std::string_view first, auto&&... cells) {
        return fmt::format("{} {:<11} {:>5} {:>12}  {}", fit(first, 32), cells...);
    };
    Section section{
        row(fmt::format("JOBS: {} running, {} queued", running, std::ssize(jobs) - running),
            "STATE", "NODES", "TIME LEFT", "REASON")};
    std::stable_partition(jobs.begin(), jobs.end(), is_running);
    for (const AllocationLine& job : jobs)
        section.rows.push_back(row(job.id, job.state, job.nodes, job.time_left,
                                   job.reason == "None" ? "" : job.reason));
    return section;
}

Section oldest_of(const Snapshot& run, std::size_t columns) {
    const std::size_t name = columns - 44;
    const auto row = [](auto&&... cells) { return fmt::format("{} {} {:>12} {:>8}", cells...); };
    Section section{row(fit("OLDEST TASKS", name), fit("ON", 21), "FOR", "PROGRESS")};
    section.all_rows = static_cast<std::size_t>(std::ranges::count_if(
        run.workers, [](const WorkerSnapshot& worker) { return worker.task != 0; }));
    for (const std::size_t index : oldest_tasks_in(run)) {
        const WorkerSnapshot& worker = run.workers[index];
        section.rows.push_back(
            row(fit(worker.name.empty() ? fmt::format("{} {}", worker.task, worker.command)
                                        : worker.name,
                    name),
                fit(worker.host, 21), format_duration(worker.age), share_cell(worker.progress)));
    }
    return section;
}

Section events_of(const std::string& heading, const std::vector<Event>& events) {
    Section section{heading};
    for (auto event = events.rbegin(); event != events.rend(); ++event)
        section.rows.push_back(fmt::format("at {}: {}", format_duration(event->time), event->text));
    return section;
}

// Each in turn gets one more line, while there are any.
std::vector<std::size_t> share_out(const std::vector<Section>& sections, std::size_t lines) {
    std::vector<std::size_t> shares(sections.size());
    for (bool has_given = true; has_given;) {
        has_given = false;
        for (std::size_t index = 0; index < sections.size() && lines > 0; ++index) {
            if (shares[index] == sections[index].rows.size()) continue;
            ++shares[index];
            --lines;
            has_given = true;
        }
    }
    return shares;
}

std::string time_of_run(const Snapshot& run, bool is_live) {
    std::string elapsed = "after " + format_duration(run.elapsed);
    if (!is_live) return elapsed;
    if (run.unfinished() == 0) return elapsed + (run.is_open ? ", waiting for tasks" : "");
    return elapsed + (std::isnan(run.left) ? ", time left unknown"
                                           : ", about " + format_duration(run.left) + " left");
}

}  // namespace

std::string describe_counts(const Snapshot& run) {
    std::string text = fmt::format("{} of {} succeeded, {} failed", run.succeeded,
                                   counted(run.tasks, "task"), run.failed);
    if (run.cancelled > 0) text += fmt::format(", {} cancelled", run.cancelled);
    if (run.skipped > 0) text += fmt::format(", {} skipped", run.skipped);
    return text;
}

std::vector<std::string> draw_screen(const std::string& headline, const Snapshot& run, bool is_live,
                                     const std::vector<AllocationLine>& allocations,
                                     ScreenSize size) {
    const std::size_t columns = std::clamp<std::size_t>(size.columns, 70, 120);
    std::vector<std::string> lines{headline};
    if (run.tasks > 0 || is_live) {
        lines.push_back(fmt::format("{} {}", bar(run.succeeded, run.unfinished(), run.tasks, 30),
                                    time_of_run(run, is_live)));
        lines.push_back(describe_counts(run));
    }
    std::vector<Section> sections{steps_of(run, is_live, columns),
                                  nodes_of(run, is_live, columns),
                                  jobs_of(allocations),
                                  oldest_of(run, columns),
                                  events_of("LATEST FAILURES", run.failures),
                                  events_of("LATEST DECISIONS", run.decisions)};
    std::erase_if(sections, [](const Section& section) { return section.rows.empty(); });

    std::size_t all_rows = 0;
    for (const Section& section : sections) all_rows += section.rows.size();
    const std::size_t free = size.rows - std::min(size.rows, lines.size() + sections.size());
    const bool has_gaps = free >= sections.size() + std::min(all_rows, 3 * sections.size());
    const std::vector<std::size_t> shares =
        share_out(sections, free - (has_gaps ? sections.size() : 0));
    for (std::size_t index = 0; index < sections.size(); ++index) {
        const Section& section = sections[index];
        if (shares[index] == 0) continue;
        if (has_gaps) lines.emplace_back();
        lines.push_back(section.heading);
        for (std::size_t row = 0; row < shares[index]; ++row) lines.push_back(section.rows[row]);
        const std::size_t hidden = std::max(section.all_rows, section.rows.size()) - shares[index];
        if (hidden > 0 && shares[index] > 2 && !section.heading.starts_with("LATEST"))
            lines.back() = fmt::format("and {} more", hidden + 1);
    }
    lines.resize(std::min(lines.size(), size.rows));
    for (std::string& line : lines) {
        line = fit(line, size.columns);
        line.erase(line.find_last_not_of(' ') + 1);
    }
    return lines;
}

Snapshot snapshot_from(const History& history) {
    const RunFigures figures(history);
    const Summary& summary = figures.summary;
    Snapshot snapshot{summary.tasks(), summary.succeeded, summary.failed, history.last_time()};
    snapshot.skipped = summary.skipped;
    snapshot.cancelled = summary.cancelled;
    for (const auto& [id, worker] : summary.workers)
        snapshot.workers.push_back(
            {id, worker.enrolled.host, worker.lost ? "lost" : "ended", worker.speed_class});

    for (const std::string& name : figures.steps().names()) snapshot.steps.push_back({name});
    for (TaskNumber task = 1; task <= history.last_task(); ++task) {
        const TaskStatus status = history.status(task);
        StepSnapshot& step = snapshot.steps[figures.steps().index_of(task)];
        step.tasks += status != TaskStatus::absent && status != TaskStatus::dropped ? 1 : 0;
        step.succeeded += status == TaskStatus::succeeded ? 1 : 0;
        step.failed += status == TaskStatus::failed ? 1 : 0;
        step.unwanted += status == TaskStatus::skipped || status == TaskStatus::cancelled ? 1 : 0;
    }
    std::erase_if(snapshot.steps, [](const StepSnapshot& step) { return step.tasks == 0; });
    history.replay_of<AttemptEnded, Decision>(Overloaded{
        [&](const AttemptEnded& ended) {
            const TaskNumber task = ended.attempt.tasks.first;
            if (ended.attempt.failed_for_good && history.status(task) == TaskStatus::failed)
                remember(snapshot.failures, ended.attempt.end,
                         brief_failure(ended, figures.declared.label_of(task)));
        },
        [&](const Decision& decision) {
            const auto worker = summary.workers.find(decision.worker);
            if (is_routine(decision) || worker == summary.workers.end()) return;
            remember(snapshot.decisions, decision.time,
                     describe(decision, worker->second.host_at(decision.time),
                              figures.declared.label_of(decision.task)));
        }});
    return snapshot;
}

}  // namespace gruppetto
