// gruppetto wait: returns when a run or some of its tasks have ended, with their exit code. It
// works from any host that sees the run's folder.
#include <fmt/format.h>

#include "ask_run.hpp"
#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/stored_run.hpp"
#include "run_outcome.hpp"
#include "run_watch.hpp"
#include "task_status.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

int exit_code_of_failure(const RunFolder& folder, TaskNumber task) {
    const StoredRun run(folder);
    const auto failures = run.history().final_failures();
    const auto failure = failures.find(task);
    return failure != failures.end() && failure->second.exit_code > 0 ? failure->second.exit_code
                                                                      : exit_code::tasks_failed;
}

int wait_for_tasks(const RunFolder& folder, const Arguments& words) {
    for (const std::string& word : words) state_of_task(folder, word);
    RunWatch watch(folder);
    if (!watch.await_tasks_of_job()) {
        say("the job has ended before the run began");
        return exit_code::resumable;
    }
    TaskIndex index(folder);
    // A name may pass to a task that replaces the first.
    const auto status_of = [&](const std::string& word) {
        return index.status(index.task_meant_by(word));
    };
    const auto is_open = [&](const std::string& word) {
        return status_of(word) == TaskStatus::unfinished ||
               index.placements().is_due(index.task_meant_by(word));
    };
    const auto is_success = [&](const std::string& word) {
        return status_of(word) == TaskStatus::succeeded && !is_open(word) &&
               !index.placements().is_unpublished(index.task_meant_by(word));
    };
    for (bool goes_on = true, has_doubted = false; goes_on; index.catch_up()) {
        if (std::ranges::any_of(words, is_open)) {
            has_doubted = false;
            goes_on = watch.pause();
        } else if (std::ranges::all_of(words, is_success) || std::exchange(has_doubted, true)) {
            break;
        } else {
            watch.outlast_doubt();
        }
    }
    const auto first = std::ranges::find_if_not(words, is_success);
    if (first == words.end()) return exit_code::success;
    if (const auto open = std::ranges::find_if(words, is_open); open != words.end()) {
        say(fmt::format("the run has stopped before task {} has ended", printable(*open)));
        return exit_code::resumable;
    }
    if (status_of(*first) == TaskStatus::succeeded) {
        say(fmt::format("the result of task {} is not published; the run's messages say why",
                        printable(*first)));
        return exit_code::internal;
    }
    say(fmt::format("task {} has no result: its status is {}", printable(*first),
                    name_of(status_of(*first))));
    return status_of(*first) == TaskStatus::failed
               ? exit_code_of_failure(folder, index.find(*first))
               : exit_code::tasks_failed;
}

}  // namespace

int wait_verb(const Arguments& arguments) {
    CommandLine line(R"(Usage: gruppetto wait RUN [TASK...]

Waits until the run has no master, and no job that is queued or running, and returns the run's exit
code. Or it waits until these tasks have ended and their folders are in place, and returns 0 if all
have succeeded; else the exit code of the first that has not, or 1 if that has none; 70 if its
result could not be published; or 75 if the run stops first.)",
                     "Example: gruppetto wait run1 && ./analyse run1/results");
    const Arguments words = line.parse(arguments);
    if (words.empty()) throw UsageError("usage: gruppetto wait RUN [TASK...]");
    const RunFolder folder(words[0]);
    require_run(folder);
    if (words.size() > 1) return wait_for_tasks(folder, {words.begin() + 1, words.end()});
    if (file_for_own_additions(folder) != nullptr)
        throw UsageError("a task cannot wait for its own run; add what follows with --after");
    RunWatch(folder).await_start();
    return wait_for_run(folder);
}

}  // namespace gruppetto
