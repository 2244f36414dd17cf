// gruppetto output: what a run's tasks printed.
#include <fmt/core.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "held_run.hpp"
#include "record/hdf5/mending.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

// Finds the output of each wanted task's latest result, be that a success or a final failure.
std::map<TaskNumber, std::vector<OutputExtent>> find_output(const History& history,
                                                            bool error_stream, const auto& wanted) {
    std::map<TaskNumber, std::vector<OutputExtent>> output;
    history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        if (!ended.attempt.is_final()) return;
        const TaskRange tasks = ended.attempt.tasks;
        output.erase(output.lower_bound(tasks.first), output.lower_bound(tasks.end()));
        for (const OutputExtent& extent : ended.output) {
            if (extent.is_error_stream == error_stream && wanted(extent.task)) {
                output[extent.task].push_back(extent);
            }
        }
    });
    return output;
}

// Damage to one task's output does not hide the others'.
bool print(const StoredRun& run, const std::map<TaskNumber, std::vector<OutputExtent>>& output) {
    bool whole = true;
    for (const auto& [task, extents] : output) {
        for (const OutputExtent& extent : extents) {
            std::string bytes;
            try {
                bytes = run.output().read(extent);
            } catch (const std::runtime_error& error) {
                say(error.what());
                whole = false;
            }
            write_all(STDOUT_FILENO, bytes, "standard output");
        }
    }
    return whole;
}

}  // namespace

int output_verb(const Arguments& arguments) {
    bool error_stream = false;
    CommandLine line(
        "Usage: gruppetto output RUN [TASK]\n\n"
        "Prints the standard output of the tasks that succeeded, in task order, or of one task.");
    line.flag("--stderr", error_stream, "Print their standard error instead");
    const Arguments words = line.parse(arguments);
    if (words.empty() || words.size() > 2) throw UsageError("usage: gruppetto output RUN [TASK]");
    const auto run = open_and_mend(words[0]);
    const History& history = run->history();

    const TaskNumber only =
        words.size() == 2 ? task_meant_by(words[1], *run, Declarations(history)) : 0;
    const auto wanted = [&](TaskNumber task) {
        return only != 0 ? task == only : history.status(task) == TaskStatus::succeeded;
    };
    if (!print(*run, find_output(history, error_stream, wanted))) return exit_code::internal;
    if (only == 0 || history.status(only) == TaskStatus::succeeded) return exit_code::success;
    say(fmt::format("task {} has no result: its status is {}", printable(words[1]),
                    name_of(history.status(only))));
    return exit_code::tasks_failed;
}

}  // namespace gruppetto
