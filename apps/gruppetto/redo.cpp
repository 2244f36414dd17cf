// gruppetto redo: forgets results, so that the next start makes them again.
#include <fmt/core.h>

#include "amendment.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "held_run.hpp"
#include "record/checkpoint_file.hpp"
#include "verbs.hpp"

namespace gruppetto {

int redo_verb(const Arguments& arguments) {
    CommandLine line(R"(Usage: gruppetto redo RUN TASK...

Forgets the results of these tasks, and of all that come after them, in a run that is not live.
Their folders go to RUN/outdated/. A TASK is a name or a number.)",
                     "Example: gruppetto redo run1 align-liver && gruppetto run run1");
    const Arguments words = line.parse(arguments);
    if (words.size() < 2) throw UsageError("usage: gruppetto redo RUN TASK...");
    const RunFolder folder(words[0]);
    const auto tasks_meant = [&](const StoredRun& run, const Declarations& declared) {
        std::vector<TaskNumber> tasks;
        for (auto word = words.begin() + 1; word != words.end(); ++word) {
            tasks.push_back(task_meant_by(*word, run, declared));
            if (run.history().status(tasks.back()) == TaskStatus::dropped)
                throw UsageError(
                    fmt::format("task {} is no longer among the run's tasks", printable(*word)));
        }
        return tasks;
    };
    {
        const StoredRun run(folder);
        tasks_meant(run, Declarations(run.history()));
    }
    std::uint64_t count = 0;
    bool kernels = false;
    amend_run(
        words[0], [](const History&) {},
        [&](const WritableRun& run, JournalWriter& journal) {
            const History& past = run.past->history();
            kernels = !past.sessions().empty() && past.sessions().back().kernels;
            const Declarations declared(past);
            const std::vector<bool> is_redone =
                declared.with_descendants(tasks_meant(*run.past, declared));
            TasksRequeued again;
            for (TaskNumber task = 1; task < is_redone.size(); ++task) {
                if (is_redone[task]) append_task(again.ranges, task);
            }
            journal.append(again);
            journal.catch_up();
            for (TaskNumber task = 1; task < is_redone.size() && !journal.failure(); ++task) {
                if (!is_redone[task]) continue;
                run.folder.set_aside(task, declared.name_of(task));
                remove_checkpoint(run.folder, task);
                ++count;
            }
        });
    say(fmt::format("{} will run again at the next {}", counted(count, "task"),
                    kernels ? "resume"
                            : fmt::format("`gruppetto run {0}` or `gruppetto submit {0}`",
                                          path_as_typed(words[0]))));
    return exit_code::success;
}

}  // namespace gruppetto
