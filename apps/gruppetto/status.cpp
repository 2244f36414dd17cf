// gruppetto status: how a run stands, from any host that sees its folder. It only reads.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/snapshot.hpp"
#include "record/stored_run.hpp"
#include "record/summary.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

struct Standing {
    std::string state;
    std::string meaning;
    Snapshot snapshot{};
};

// Opened anew, which makes NFS ask its server.
std::uint64_t journal_size(const RunFolder& folder) {
    const Fd file(open(folder.journal().c_str(), O_RDONLY | O_CLOEXEC));
    return file ? file_size(file.get()) : 0;
}

// A master adds to its journal every second. Watching for that needs no lock and no common clock.
bool journal_grows(const RunFolder& folder) {
    constexpr Seconds patience = 4;
    const std::uint64_t before = journal_size(folder);
    for (const Seconds deadline = steady_now() + patience; steady_now() < deadline;
         sleep_for(0.05)) {
        if (journal_size(folder) != before) return true;
    }
    return false;
}

Snapshot snapshot_from(const History& history) {
    const Summary summary = summarise(history);
    Snapshot snapshot{summary.tasks(), summary.succeeded, summary.failed, history.last_time()};
    for (const auto& [id, worker] : summary.workers)
        snapshot.workers.push_back(
            {id, worker.enrolled.host, worker.lost ? "lost" : "ended", worker.speed_class});
    return snapshot;
}

Standing standing_of(const RunFolder& folder) {
    std::error_code absent;
    if (journal_size(folder) == 0 && std::filesystem::exists(folder.batch_script(), absent))
        return {"queued", "its job has not started"};
    const bool looked_live = read_snapshot(folder).has_value();
    const bool alive = looked_live && journal_grows(folder);
    if (const auto live = read_snapshot(folder); alive && live)
        return {"running", "the master is alive", *live};

    const StoredRun run(folder);
    Snapshot snapshot = snapshot_from(run.history());
    if (run.history().ended()) {
        const bool whole = snapshot.succeeded + snapshot.failed == snapshot.tasks;
        if (whole) snapshot.left = 0;
        return {
            whole ? "finished" : "stopped",
            whole ? "the master has ended" : "the master ended early, and the run can be resumed",
            snapshot};
    }
    if (alive || (!looked_live && journal_grows(folder))) {
        snapshot.workers.clear();
        return {"running", "the master is alive", snapshot};
    }
    return {"dead",
            "the master has been killed or is frozen; once it is gone, the run can be resumed",
            snapshot};
}

std::string status_json(const Standing& standing, bool one_line) {
    using Json = nlohmann::ordered_json;
    const Snapshot& run = standing.snapshot;
    Json workers = Json::array();
    for (const WorkerSnapshot& worker : run.workers) {
        workers.push_back({{"worker", rank_of(worker.worker)},
                           {"host", worker.host},
                           {"state", worker.activity},
                           {"class", name_of(worker.speed_class)},
                           {"task", worker.task == 0 ? Json() : Json(worker.task)},
                           {"age_seconds", worker.age},
                           {"progress", worker.progress}});
    }
    const Json json{{"state", standing.state},
                    {"master_alive", standing.state == "running"},
                    {"tasks", run.tasks},
                    {"succeeded", run.succeeded},
                    {"failed", run.failed},
                    {"unfinished", run.tasks - run.succeeded - run.failed},
                    {"elapsed_seconds", run.elapsed},
                    {"seconds_left", run.left},
                    {"workers", workers}};
    return json.dump(one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string status_text(Standing standing, std::size_t most_workers) {
    Snapshot& run = standing.snapshot;
    std::string text = fmt::format("{}: {}\n", standing.state, standing.meaning);
    if (standing.state == "queued") return text;
    text += fmt::format("{} of {} succeeded, {} failed, after {}", run.succeeded,
                        counted(run.tasks, "task"), run.failed, format_duration(run.elapsed));
    if (standing.state == "running")
        text += std::isnan(run.left) ? "; no baseline yet for the time left"
                                     : "; about " + format_duration(run.left) + " left";
    text += fmt::format("\n\n{:>6}  {:<16} {:<8} {:<8} {:>10} {:>12} {:>9}\n", "worker", "host",
                        "class", "state", "task", "for", "progress");
    const std::size_t hidden = run.workers.size() - std::min(run.workers.size(), most_workers);
    if (hidden > 0) {
        std::stable_partition(run.workers.begin(), run.workers.end(),
                              [](const WorkerSnapshot& worker) {
                                  return worker.speed_class == SpeedClass::low ||
                                         (worker.activity != "busy" && worker.activity != "idle");
                              });
        run.workers.resize(most_workers);
    }
    for (const WorkerSnapshot& worker : run.workers) {
        const bool busy = worker.task != 0;
        text += fmt::format(
            "{:>6}  {:<16} {:<8} {:<8} {:>10} {:>12} {:>9}\n", rank_of(worker.worker),
            printable(worker.host), name_of(worker.speed_class), printable(worker.activity),
            busy ? std::to_string(worker.task) : "-", busy ? format_duration(worker.age) : "-",
            std::isnan(worker.progress) ? "-" : fmt::format("{:.0f}%", 100 * worker.progress));
    }
    return hidden == 0 ? text : text + fmt::format("and {} more\n", hidden);
}

}  // namespace

int status_verb(const Arguments& arguments) {
    bool watch = false;
    bool json = false;
    CommandLine line(
        "Usage: gruppetto status RUN [--watch] [--json]\n\nSays how a live or ended run stands, "
        "and whether its master is alive.",
        "Example: gruppetto status run1 --watch");
    line.flag("--watch", watch, "Again every few seconds, until the master has ended");
    line.flag("--json", json, "As a JSON object; with --watch, one on each line");
    const Arguments words = line.parse(arguments);
    if (words.size() != 1) throw UsageError("usage: gruppetto status RUN [--watch] [--json]");
    const bool redraws = watch && !json && isatty(STDOUT_FILENO) != 0;
    for (;; sleep_for(1)) {
        const Standing standing = standing_of(RunFolder(words[0]));
        const std::string text =
            json ? status_json(standing, watch) : status_text(standing, watch ? 32 : SIZE_MAX);
        write_all(STDOUT_FILENO, redraws ? "\x1b[H\x1b[J" + text : text, "standard output");
        if (!watch || (standing.state != "running" && standing.state != "queued"))
            return exit_code::success;
    }
}

}  // namespace gruppetto
