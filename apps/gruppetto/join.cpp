// gruppetto join: adds this host, or this allocation, to a live run.
#include "base/errors.hpp"
#include "launch/joining.hpp"
#include "launch/options.hpp"
#include "verbs.hpp"

namespace gruppetto {

int join_verb(const Arguments& arguments) {
    if (const auto code = join_if_relayed()) return *code;
    Options options;
    CommandLine line(R"(Usage: gruppetto join RUN [OPTIONS]

Adds this host to a live run, or inside a Slurm job all of the job's nodes. They leave when
the run ends, before their own time limit, after a minute with nothing to do, or on a signal.)",
                     R"(Example: sbatch --nodes=2 --exclusive --wrap 'exec gruppetto join run1'

Exit codes: 0 they have left in good order, 2 the run cannot be joined, 75 its master is
gone or out of reach, 70 any other failure.)");
    add_join_options(line, options);
    const Arguments words = line.parse(arguments);
    if (words.size() != 1 || words[0].empty())
        throw UsageError("usage: gruppetto join RUN [OPTIONS]");
    options.out = words[0];
    return join_run(options);
}

}  // namespace gruppetto
