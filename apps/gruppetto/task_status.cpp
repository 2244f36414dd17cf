#include "task_status.hpp"

#include <nlohmann/json.hpp>

#include "analysis/task_standing.hpp"
#include "held_run.hpp"
#include "record/run_claim.hpp"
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
    for (const char* key :
         {"exit_code", "cause", "worker", "host", "seconds", "cpu_efficiency", "peak_memory_bytes"})
        json[key] = Json();
    if (!stands) return;
    const AttemptFact& attempt = latest->attempt;
    if (latest->exit_code != no_exit_code) json["exit_code"] = latest->exit_code;
    json["cause"] = text_or_null(latest->cause);
    json["worker"] = number_of(attempt.worker);
    json["host"] = host;
    json["seconds"] = attempt.seconds_each();
    json["cpu_efficiency"] = attempt.cpu_efficiency();
    if (attempt.peak() > 0) json["peak_memory_bytes"] = attempt.peak();
}

}  // namespace

std::optional<Snapshot> live_snapshot(const RunFolder& folder) {
    return writer_of(folder) == WriterState::at_work
               ? std::optional(read_snapshot(folder).value_or(Snapshot{}))
               : std::nullopt;
}

TaskStatusText status_of_task(const RunFolder& folder, std::string_view word, bool json,
                              bool one_line) {
    // The journal is read last, so a task that ends in between is not taken for a queued one.
    const std::optional<Snapshot> live = live_snapshot(folder);
    const StoredRun run(folder);
    const History& history = run.history();
    const Declarations declared(history);
    const TaskNumber task = task_meant_by(word, run, declared);
    const TaskStanding standing =
        standing_of_task(history, declared, task, live ? &*live : nullptr);
    const bool may_change = live && history.status(task) == TaskStatus::unfinished;
    if (!json) return {std::string(standing.state) + '\n', may_change};

    const bool kernels = !history.sessions().empty() && history.sessions().back().kernels;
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
    return {object.dump(one_line ? -1 : 2, ' ', true, Json::error_handler_t::replace) + '\n',
            may_change};
}

}  // namespace gruppetto
