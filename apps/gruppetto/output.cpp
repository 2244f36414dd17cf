// gruppetto output: what a run's tasks printed.
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/hdf5/mending.hpp"
#include "task_output.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

// That of each task's latest result, if that is a success.
std::map<TaskNumber, std::vector<OutputExtent>> find_output(const History& history, Stream stream) {
    std::map<TaskNumber, std::vector<OutputExtent>> output;
    history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        if (!ended.attempt.is_final()) return;
        const TaskRange tasks = ended.attempt.tasks;
        output.erase(output.lower_bound(tasks.first), output.lower_bound(tasks.end()));
        for (const OutputExtent& extent : ended.output) {
            if (extent.is_error_stream == (stream == Stream::err) &&
                history.status(extent.task) == TaskStatus::succeeded)
                output[extent.task].push_back(extent);
        }
    });
    return output;
}

}  // namespace

int output_verb(const Arguments& arguments) {
    const std::string usage = "gruppetto output RUN [TASK [--follow | --attempt N]] [--stderr]";
    bool error_stream = false;
    bool follows = false;
    std::uint32_t attempt = 0;
    CommandLine line("Usage: " + usage + R"(

Prints the standard output of the tasks that succeeded, in task order, or of one task. For one that
is running or was cut short, that is what it has printed so far, and the exit code is 1.)",
                     "Example: gruppetto output run1 fit-17 --follow");
    line.flag("--stderr", error_stream, "Print their standard error instead");
    line.flag("-f,--follow", follows, "Keep printing until the task has ended, wherever it runs");
    line.option(
        "--attempt", "N",
        [&](const std::string& text) {
            const std::uint64_t number = parse_count(text).value_or(0);
            if (number == 0 || number > UINT32_MAX)
                throw UsageError(
                    fmt::format("--attempt takes a number from 1, not '{}'", printable(text)));
            attempt = static_cast<std::uint32_t>(number);
        },
        "The log of that attempt, whatever became of it");
    const Arguments words = line.parse(arguments);
    if (words.empty() || words.size() > 2 || (follows && attempt != 0) ||
        (words.size() == 1 && (follows || attempt != 0)))
        throw UsageError("usage: " + usage);
    const Stream stream = error_stream ? Stream::err : Stream::out;
    if (follows) return follow_task_output(RunFolder(words[0]), words[1], stream);
    if (words.size() == 2) return print_task_output(RunFolder(words[0]), words[1], stream, attempt);

    const auto run = open_and_mend(words[0]);
    bool whole = true;
    for (const auto& [task, extents] : find_output(run->history(), stream))
        whole = print_output(run->output(), extents) && whole;
    return whole ? exit_code::success : exit_code::internal;
}

}  // namespace gruppetto
