// gruppetto wait: returns when a run has ended, with its exit code. It works from any host that
// sees the run's folder.
#include "base/errors.hpp"
#include "run_outcome.hpp"
#include "verbs.hpp"

namespace gruppetto {

int wait_verb(const Arguments& arguments) {
    CommandLine line(R"(Usage: gruppetto wait RUN

Waits until the run has no master, and no job that is queued or running. Then it returns the
run's exit code.)",
                     "Example: gruppetto wait run1 && ./analyse run1/results");
    const Arguments words = line.parse(arguments);
    if (words.size() != 1) throw UsageError("usage: gruppetto wait RUN");
    return wait_for_run(RunFolder(words[0]));
}

}  // namespace gruppetto
