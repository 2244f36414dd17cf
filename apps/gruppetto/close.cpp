// gruppetto close: an open run stops waiting for more tasks.
#include "ask_run.hpp"
#include "submitted_job.hpp"
#include "verbs.hpp"

namespace gruppetto {

int close_verb(const Arguments& arguments) {
    CommandLine line(R"(Usage: gruppetto close RUN

A run that was started or submitted with --open ends when its work does. This does not wait for
that.)",
                     "Example: gruppetto close run1 && gruppetto wait run1");
    const Arguments words = line.parse(arguments);
    if (words.size() != 1) throw UsageError("usage: gruppetto close RUN");
    const RunFolder folder(words[0]);
    require_run(folder);
    ask_run(folder, CloseRun{live_job_of(folder).has_value()});
    return exit_code::success;
}

}  // namespace gruppetto
