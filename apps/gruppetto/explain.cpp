// gruppetto explain: what happened to a task or a worker, and why.
#include <fmt/format.h>
#include <unistd.h>

#include "analysis/stories.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "held_run.hpp"
#include "record/hdf5/mending.hpp"
#include "task_status.hpp"
#include "verbs.hpp"

namespace gruppetto {

int explain_verb(const Arguments& arguments) {
    const std::string usage = "gruppetto explain RUN (TASK | --worker N)";
    std::optional<std::string> worker_flag;
    CommandLine line(
        "Usage: " + usage +
            "\n\nTells a task's or a worker's story, with the numbers behind each decision, and "
            "why a\ntask is not running yet. A TASK is a name or a number.",
        "Examples:\n  gruppetto explain run1 17\n  gruppetto explain run1 --worker 3");
    line.option(
        "--worker", "N", [&](const std::string& text) { worker_flag = text; },
        "A worker's story, not a task's");
    const Arguments words = line.parse(arguments);
    if (words.size() != (worker_flag ? 1 : 2)) throw UsageError("usage: " + usage);
    const auto stored = open_and_mend(words[0]);
    const RunView run(stored->history());
    if (!worker_flag) {
        const std::optional<Snapshot> live = live_snapshot(stored->folder());
        const TaskNumber task =
            task_meant_by(words[1], stored->folder(), run.history, run.declared);
        write_all(STDOUT_FILENO, story_of_task(run, task, live ? &*live : nullptr),
                  "standard output");
        return exit_code::success;
    }
    const std::uint64_t number = parse_count(*worker_flag).value_or(0);
    const WorkerId worker{static_cast<std::uint32_t>(number)};
    if (number_of(worker) != number || !run.summary.workers.contains(worker)) {
        throw UsageError(fmt::format("{} has no worker '{}'; it has {}", printable(words[0]),
                                     printable(*worker_flag),
                                     counted(run.summary.workers.size(), "worker")));
    }
    write_all(STDOUT_FILENO, story_of_worker(run, worker), "standard output");
    return exit_code::success;
}

}  // namespace gruppetto
