#include "task_status.hpp"

#include <nlohmann/json.hpp>

#include "analysis/task_standing.hpp"
#include "held_run.hpp"
#include "master/jobs/catalogue.hpp"
#include "master/jobs/held_tasks.hpp"
#include "record/request_box.hpp"
#include "record/run_claim.hpp"
#include "record/task_index.hpp"
#include "submitted_job.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

// Of the attempt that settled it, or else its latest.
void add_attempt(Json& json, const History& history, TaskNumber task) {
    std::optional<AttemptEnded> latest;
    std::map<WorkerId, std::string> hosts;
    std::string host;
    history.replay_of<WorkerEnrolled, AttemptEnded>(Overloaded{
        [&](const WorkerEnrolled& enrolled) { hosts[enrolled.worker] = enrolled.host; },
        [&](const AttemptEnded& ended) {
            if (!ended.attempt.tasks.contains(task) || ended.attempt.outcome == Outcome::cancelled)
                return;
            latest = ended;
            host = hosts[ended.attempt.worker];
        }});
    const TaskStatus status = history.status(task);
    const bool stands = latest && (status == TaskStatus::succeeded || status == TaskStatus::failed);
    json["attempts"] = history.attempts(task);
    for (const char* key : {"exit_code", "cause", "input", "worker", "host", "seconds",
                            "cpu_efficiency", "peak_memory_bytes"})
        json[key] = Json();
    if (!stands) return;
    const AttemptFact& attempt = latest->attempt;
    if (latest->exit_code != no_exit_code) json["exit_code"] = latest->exit_code;
    json["cause"] = text_or_null(latest->cause);
    json["input"] = text_or_null(latest->input);
    json["worker"] = number_of(attempt.worker);
    json["host"] = host;
    json["seconds"] = attempt.seconds_each();
    json["cpu_efficiency"] = attempt.cpu_efficiency();
    if (attempt.peak() > 0) json["peak_memory_bytes"] = attempt.peak();
}

// The journal that a queued job will begin with, if only that can tell of the task.
std::optional<Bytes> journal_to_come(const RunFolder& folder, std::string_view word) {
    std::optional<JobTasks> queued = read_job_tasks(folder);
    if (!queued || queued->is_program) return std::nullopt;
    const bool stays =
        std::filesystem::exists(folder.journal()) && !(queued->overwrites && live_job_of(folder));
    if (stays && TaskIndex(folder).find(word) != 0) return std::nullopt;
    Bytes journal = journal_header();
    const History no_past(std::string_view(), 0);
    const NumberedJob job(submission_with_table(std::move(queued->tasks), {}));
    Catalogue catalogue(no_past, folder.path(), {.workdir = queued->workdir}, false);
    catalogue.enter(job, catalogue.revise(job),
                    [&](const Entry& entry) { append_record(journal, journal.size(), entry); });
    return journal;
}

}  // namespace

std::optional<Snapshot> live_snapshot(const RunFolder& folder) {
    return writer_of(folder) == WriterState::at_work
               ? std::optional(read_snapshot(folder).value_or(Snapshot{}))
               : std::nullopt;
}

std::string state_of_task(const RunFolder& folder, std::string_view word) {
    if (const auto journal = journal_to_come(folder, word)) {
        const History history(*journal, 0);
        const Declarations declared(history);
        return std::string(standing_of_task(history, declared,
                                            task_meant_by(word, folder, history, declared), nullptr)
                               .state);
    }
    // The journal is read last, so a task that ends in between is not taken for a queued one.
    const std::optional<Snapshot> last = read_snapshot(folder);
    const TaskIndex index(folder);
    const TaskNumber task = index.task_meant_by(word);
    if (index.placements().is_due(task) && seems_at_work(folder)) return "running";
    if (index.status(task) != TaskStatus::unfinished)
        return std::string(name_of(index.status(task)));
    if (index.has_open_parent(task)) return "waiting";
    return last && last->worker_on(task) != nullptr && seems_at_work(folder) ? "running" : "queued";
}

std::string task_as_json(const RunFolder& folder, std::string_view word, bool one_line) {
    const std::optional<Snapshot> live = live_snapshot(folder);
    const std::optional<Bytes> to_come = journal_to_come(folder, word);
    std::optional<History> of_job;
    std::optional<StoredRun> run;
    const History& history = to_come ? of_job.emplace(*to_come, 0) : run.emplace(folder).history();
    const Declarations declared(history);
    const TaskNumber task = task_meant_by(word, folder, history, declared);
    const TaskStanding standing =
        standing_of_task(history, declared, task, live ? &*live : nullptr);

    const bool kernels = history.has_kernels();
    const std::string_view content = history.group_of(task)->name;
    Json waits_for = Json::array();
    for (const TaskNumber parent : standing.open_parents)
        waits_for.push_back(declared.name_of(parent));
    Json object{{"task", task},
                {"name", text_or_null(declared.name_of(task))},
                {"step", kernels ? std::string(content)
                                 : step_name_of(declared.attributes_of(task), content)},
                {kernels ? "kernel" : "command", content},
                {"state", standing.state},
                {"reason", text_or_null(standing.reason)},
                {"waits_for", waits_for}};
    add_attempt(object, history, task);
    if (standing.worker != nullptr) {
        object["worker"] = number_of(standing.worker->worker);
        object["host"] = standing.worker->host;
        object["seconds"] = standing.worker->age;
    }
    std::error_code absent;
    const std::filesystem::path result = folder.result_of(task, declared.name_of(task));
    const bool has_folder =
        history.status(task) == TaskStatus::succeeded && std::filesystem::exists(result, absent);
    object["folder"] = has_folder ? Json(result.string()) : Json();
    return object.dump(one_line ? -1 : 2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace gruppetto
