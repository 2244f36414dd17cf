// gruppetto cancel: stops tasks, or keeps them from starting.
#include <fmt/format.h>

#include "ask_run.hpp"
#include "base/text.hpp"
#include "verbs.hpp"

namespace gruppetto {

int cancel_verb(const Arguments& arguments) {
    bool all = false;
    CommandLine line(R"(Usage: gruppetto cancel RUN TASK...
       gruppetto cancel RUN --all

Stops these tasks, or keeps them from starting. They are not retried, copied or resumed, and what
comes after them is skipped, until `gruppetto redo` names them. A task that has succeeded stays as
it is. A TASK is a name or a number.)",
                     "Example: gruppetto cancel run1 fit-17");
    line.flag("--all", all, "Every task that has neither succeeded nor failed");
    const Arguments words = line.parse(arguments);
    if (words.empty() || all != (words.size() == 1))
        throw UsageError("usage: gruppetto cancel RUN (TASK... | --all)");
    const RunFolder folder(words[0]);
    require_run(folder);
    if (const auto answer = ask_run(folder, CancelTasks{{words.begin() + 1, words.end()}, all})) {
        const std::uint64_t count = count_tasks(answer->tasks);
        say(count == 0 ? "nothing is cancelled, as those tasks have ended already"
                       : fmt::format("{} cancelled", counted(count, "task is", "tasks are")));
    }
    return exit_code::success;
}

}  // namespace gruppetto
