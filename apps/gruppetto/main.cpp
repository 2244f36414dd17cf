#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "launch/launcher.hpp"
#include "launch/rank.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

struct Verb {
    std::string_view name;
    std::string_view purpose;
    int (*run)(const Arguments&);
};

constexpr std::array verbs{
    Verb{"run", "run shell commands on the farm", run_verb},
    Verb{"submit", "the same as a Slurm job, or a linked program", submit_verb},
    Verb{"add", "add tasks to a run, or to a new one", add_verb},
    Verb{"cancel", "stop tasks, or keep them from starting", cancel_verb},
    Verb{"redo", "forget tasks' results, and those of all that come after them", redo_verb},
    Verb{"close", "let an open run end when its work does", close_verb},
    Verb{"join", "add this host or this allocation to a live run", join_verb},
    Verb{"wait", "wait for a run or some of its tasks, and return their exit code", wait_verb},
    Verb{"policies", "list the ways of dealing with stragglers", policies_verb},
    Verb{"status", "say how a run or one of its tasks stands", status_verb},
    Verb{"output", "print what a run's tasks have printed, or follow one", output_verb},
    Verb{"report", "say how a run went", report_verb},
    Verb{"explain", "say what happened to a task or a worker, and why", explain_verb},
    Verb{"simulate", "try policies on a job and a cluster, in virtual time", simulate_verb},
    Verb{"train", "learn to predict stragglers from past runs and traces", train_verb},
    Verb{"doctor", "check MPI, Slurm, binding and energy sources here", doctor_verb},
};

std::string help() {
    std::string text =
        "Gruppetto: a task farm for MPI clusters that does not wait for its slowest worker.\n\n"
        "Usage: gruppetto VERB [ARGUMENTS]\n\n";
    for (const Verb& verb : verbs) text += fmt::format("  {:10}{}\n", verb.name, verb.purpose);
    return text + R"(
Examples:
  gruppetto run --out run1 --idempotent 'gzip -c {} > {out}/data.gz' ::: *.dat
  gruppetto submit --sbatch=--nodes=4 --sbatch=--exclusive tasks.txt
  gruppetto report run1

`gruppetto VERB --help` says more, and `gruppetto --version` gives the version.
)";
}

int dispatch(const Arguments& arguments) {
    if (arguments.empty()) throw UsageError("a verb is missing\n\n" + help());
    const std::string& name = arguments[0];
    if (name == "--help" || name == "-h" || name == "help") throw PrintAndExit{help()};
    if (name == "--version") throw PrintAndExit{"gruppetto " GRUPPETTO_VERSION "\n"};
    for (const Verb& verb : verbs) {
        if (verb.name == name) return verb.run({arguments.begin() + 1, arguments.end()});
    }
    throw UsageError(
        fmt::format("unknown verb '{}'; `gruppetto --help` lists them", printable(name)));
}

}  // namespace
}  // namespace gruppetto

int main(int argc, char** argv) {
    try {
        const gruppetto::Arguments arguments(argv + 1, argv + argc);
        const bool joins_farm = !arguments.empty() && arguments[0] == "run";
        // Under mpirun, only rank 0 runs any other verb, so that its output appears once.
        if (gruppetto::rank_from_launcher() > 0 && !joins_farm)
            return gruppetto::exit_code::success;
        return gruppetto::dispatch(arguments);
    } catch (...) {
        return gruppetto::report_current_exception();
    }
}
