// gruppetto status: how a run stands, from any host that sees its folder. It only reads.
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "allocations.hpp"
#include "analysis/screen.hpp"
#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/run_claim.hpp"
#include "record/snapshot.hpp"
#include "record/stored_run.hpp"
#include "run_watch.hpp"
#include "submitted_job.hpp"
#include "task_status.hpp"
#include "tasks/attributes.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

struct Standing {
    std::string state;
    std::string meaning;
    Snapshot snapshot{};
    bool goes_on = false;  // the run may go on by itself, so --watch keeps watching
};

// The job that `submit` queued for the run. Of one that Slurm has forgotten, only the id is known.
struct JobStanding {
    SubmittedJob job;
    std::optional<JobStatus> status;

    bool is_alive() const { return status && !status->has_ended(); }
    Standing as_queued(Snapshot snapshot) const {
        const std::string reason = (*status)["Reason"];
        const bool has_reason = !reason.empty() && reason != "None";
        return {"queued",
                fmt::format("job {} is {}{}", job.id, (*status)["JobState"],
                            has_reason ? " (" + printable(reason) + ")" : ""),
                std::move(snapshot), true};
    }
};

// None without a job, or on a host where Slurm does not answer.
std::optional<JobStanding> ask_about(const std::optional<SubmittedJob>& job,
                                     const RunFolder& folder) {
    try {
        return job ? std::optional(JobStanding{*job, job->ask(folder)}) : std::nullopt;
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

Standing standing_before_start(const RunFolder& folder) {
    const auto slurm = ask_about(SubmittedJob::of(folder), folder);
    if (!slurm) return {"queued", "its job has not started", {}, true};
    if (slurm->is_alive()) return slurm->as_queued({});
    return {"stopped", fmt::format("job {} has ended{} before the run began; see {}", slurm->job.id,
                                   slurm->status ? " as " + (*slurm->status)["JobState"] : "",
                                   printable(folder.batch_log().string(), 4096))};
}

Standing standing_by_journal(const History& history, WriterState writer) {
    Snapshot snapshot = snapshot_from(history);
    if (history.sessions().empty() && history.last_task() > 0 && writer != WriterState::at_work)
        return {"stopped", "it has tasks, and has not been started", snapshot};
    if (history.ended()) {
        const bool whole = snapshot.unfinished() == 0;
        if (whole) snapshot.left = 0;
        return {whole ? "finished" : "stopped",
                whole ? "the master has ended"
                      : "the master has ended with tasks left, and the run can be resumed",
                snapshot};
    }
    if (writer == WriterState::at_work) {
        snapshot.workers.clear();
        return {"running", "the master is alive", snapshot, true};
    }
    if (writer == WriterState::stopped)
        return {"dead", "the master is frozen or suspended, and may yet go on", snapshot};
    return {"dead",
            "the master has been killed or is frozen; once it is gone, the run can be resumed",
            snapshot};
}

Standing standing_of(const RunFolder& folder) {
    std::error_code absent;
    const bool has_begun = std::filesystem::file_size(folder.journal(), absent) > 0 && !absent;
    if (!has_begun && std::filesystem::exists(folder.batch_script(), absent))
        return standing_before_start(folder);
    const WriterState writer = writer_of(folder);
    if (auto live = read_snapshot(folder); live && writer == WriterState::at_work)
        return {"running", "the master is alive", std::move(*live), true};

    const StoredRun run(folder);
    const History& history = run.history();
    Standing standing = standing_by_journal(history, writer);
    const auto job = SubmittedJob::of(folder);
    const bool job_is_done = job && job->ran_last_session(history) && standing.state == "finished";
    if (standing.state == "running" || job_is_done) return standing;
    const auto slurm = ask_about(job, folder);
    if (!slurm || !slurm->is_alive()) return standing;
    const bool has_started =
        slurm->job.ran_last_session(history) &&
        parse_count((*slurm->status)["Restarts"]) == history.sessions().back().slurm_restarts;
    if (!has_started) return slurm->as_queued(standing.snapshot);
    standing.goes_on = true;  // the job may yet be requeued, or resumed
    return standing;
}

std::string status_json(const Standing& standing, bool one_line) {
    using Json = nlohmann::ordered_json;
    const Snapshot& run = standing.snapshot;
    Json workers = Json::array();
    for (const WorkerSnapshot& worker : run.workers) {
        workers.push_back({{"worker", number_of(worker.worker)},
                           {"host", worker.host},
                           {"state", worker.activity},
                           {"class", name_of(worker.speed_class)},
                           {"task", worker.task == 0 ? Json() : Json(worker.task)},
                           {"name", worker.name.empty() ? Json() : Json(worker.name)},
                           {"age_seconds", worker.age},
                           {"progress", worker.progress}});
    }
    const Json json{{"state", standing.state},
                    {"master_alive", standing.state == "running"},
                    {"tasks", run.tasks},
                    {"succeeded", run.succeeded},
                    {"failed", run.failed},
                    {"skipped", run.skipped},
                    {"cancelled", run.cancelled},
                    {"unfinished", run.unfinished()},
                    {"elapsed_seconds", run.elapsed},
                    {"seconds_left", run.left},
                    {"open", run.is_open},
                    {"workers", workers}};
    return json.dump(one_line ? -1 : 2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string status_text(const Standing& standing) {
    const Snapshot& run = standing.snapshot;
    std::string text = fmt::format("{}: {}\n", standing.state, standing.meaning);
    if (run.tasks == 0 && run.workers.empty() && standing.state != "running") return text;
    text += fmt::format("{}, after {}", describe_counts(run), format_duration(run.elapsed));
    const char* const why_not =
        run.succeeded == 0 ? "; no baseline yet for the time left" : "; the time left is unknown";
    if (run.is_open && run.unfinished() == 0) {
        text += "; waiting for tasks";
    } else if (standing.state == "running") {
        text += std::isnan(run.left) ? why_not : "; about " + format_duration(run.left) + " left";
    }
    std::size_t width = 10;
    for (const WorkerSnapshot& worker : run.workers) width = std::max(width, worker.name.size());
    text += fmt::format("\n\n{:>6}  {:<16} {:<8} {:<8} {:>{}} {:>12} {:>9}\n", "worker", "host",
                        "class", "state", "task", width, "for", "progress");
    for (const WorkerSnapshot& worker : run.workers) {
        const bool busy = worker.task != 0;
        text += fmt::format(
            "{:>6}  {:<16} {:<8} {:<8} {:>{}} {:>12} {:>9}\n", number_of(worker.worker),
            printable(worker.host), name_of(worker.speed_class), printable(worker.activity),
            busy ? label_for(worker.task, worker.name) : "-", width,
            busy ? format_duration(worker.age) : "-",
            std::isnan(worker.progress) ? "-" : fmt::format("{:.0f}%", 100 * worker.progress));
    }
    return text;
}

std::string status_screen(const Standing& standing, const RunFolder& folder,
                          Allocations& allocations) {
    winsize terminal{};
    const bool redraws = ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0;
    // Its last row is left to the cursor.
    const ScreenSize size = terminal.ws_col > 0 && terminal.ws_row > 1
                                ? ScreenSize{terminal.ws_col, terminal.ws_row - 1U}
                                : ScreenSize{};
    const Snapshot& run = standing.snapshot;
    const std::vector<std::string> lines = draw_screen(
        fmt::format("{}: {}{}", standing.state, standing.meaning,
                    run.is_open ? ", and the run is open" : ""),
        run, standing.state == "running",
        standing.goes_on ? allocations.of(folder, run.slurm_jobs) : std::vector<AllocationLine>{},
        size);
    if (!redraws) return join(lines, "\n") + "\n\n";
    // Each line is written over the last screen's, as clearing that first would flicker.
    return "\x1b[H\x1b[K" + join(lines, "\n\x1b[K") + "\n\x1b[J";
}

int watch_task(const RunFolder& folder, const std::string& word, bool json, bool repeats) {
    for (RunWatch watch(folder);; sleep_for(1)) {
        const std::string state = state_of_task(folder, word);
        write_all(STDOUT_FILENO, json ? task_as_json(folder, word, repeats) : state + '\n',
                  "standard output");
        const bool may_change = state == "waiting" || state == "queued" || state == "running";
        if (!repeats || !may_change || !watch.pause(0.02)) return exit_code::success;
    }
}

}  // namespace

int status_verb(const Arguments& arguments) {
    bool watch = false;
    bool json = false;
    CommandLine line(
        R"(Usage: gruppetto status RUN [TASK] [--watch] [--json]

Says how a live or ended run stands, and whether its master is alive. For a task it prints one
word: waiting, queued, running, succeeded, failed, cancelled, skipped or dropped.)",
        "Example: gruppetto status run1 --watch");
    line.flag("--watch", watch,
              "A screen of steps, nodes, jobs and events, until the run has ended");
    line.flag("--json", json, "As a JSON object; with --watch, one on each line");
    const Arguments words = line.parse(arguments);
    if (words.empty() || words.size() > 2)
        throw UsageError("usage: gruppetto status RUN [TASK] [--watch] [--json]");
    const RunFolder folder(words[0]);
    if (words.size() == 2) return watch_task(folder, words[1], json, watch);
    if (watch) RunWatch(folder).await_start();
    Allocations allocations;
    for (Seconds last_running = steady_now();;) {
        const Standing standing = standing_of(folder);
        const std::string text = json    ? status_json(standing, watch)
                                 : watch ? status_screen(standing, folder, allocations)
                                         : status_text(standing);
        write_all(STDOUT_FILENO, text, "standard output");
        if (!watch || !standing.goes_on) return exit_code::success;
        // Slurm is asked while no master runs, and ever less often, to spare its controller.
        if (standing.state == "running") last_running = steady_now();
        sleep_for(std::clamp((steady_now() - last_running) / 30, 1.0, 30.0));
    }
}

}  // namespace gruppetto
