// gruppetto redo: forgets results, so that they are made again.
#include <fmt/format.h>

#include "ask_run.hpp"
#include "base/text.hpp"
#include "verbs.hpp"

namespace gruppetto {

int redo_verb(const Arguments& arguments) {
    CommandLine line(R"(Usage: gruppetto redo RUN TASK...

Forgets the results of these tasks, and of all that come after them, so that they run again. Those
that are running start anew. Their folders go to RUN/outdated/. A TASK is a name or a number.)",
                     "Example: gruppetto redo run1 align-liver");
    const Arguments words = line.parse(arguments);
    if (words.size() < 2) throw UsageError("usage: gruppetto redo RUN TASK...");
    const RunFolder folder(words[0]);
    require_run(folder);
    if (const auto answer = ask_run(folder, RedoTasks{{words.begin() + 1, words.end()}})) {
        say(fmt::format("{} will run again{}", counted(count_tasks(answer->tasks), "task"),
                        answer->is_from_master ? "" : " " + at_next_start(folder)));
    }
    return exit_code::success;
}

}  // namespace gruppetto
