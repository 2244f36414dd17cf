// gruppetto run: shell commands on the farm.
#include "base/errors.hpp"
#include "launch/options.hpp"
#include "launch/rank.hpp"
#include "launch/supervisor.hpp"
#include "task_list.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

constexpr const char* introduction =
    R"(Usage: gruppetto run [OPTIONS] TASKFILE             a command a line; - is standard input
       gruppetto run [OPTIONS] COMMAND... ::: ARG...  also :::: FILE, with an argument a line

{} stands for the argument, and {out} for a folder of the attempt's own, which becomes
RUN/results/TASK if it wins. A task may append progress such as 40/100 to $GRUPPETTO_PROGRESS,
and keep its state in $GRUPPETTO_CHECKPOINT.)";

constexpr const char* epilogue =
    R"(Examples:
  gruppetto run -n 8 --idempotent tasks.txt
  gruppetto run --out run1 'gzip -c {} > {out}/data.gz' ::: *.dat
  mpirun -n 129 gruppetto run --out run1 --resume tasks.txt

Exit codes: 0 every task succeeded, 1 some failed, 2 bad usage or input,
75 stopped early and can be resumed, 70 any other failure.)";

// What a supervisor hands to the master: a pipe or <(...) can be read only once, and only there.
struct Request {
    Arguments arguments;
    TaskList tasks;

    void fields(auto& visit) { visit(arguments, tasks); }
};

// The plan, and the words that say what to run. Flags override GRUPPETTO_OPTIONS.
std::pair<Plan, Arguments> parse(const Arguments& arguments, const Environment& environment) {
    Options options;
    apply_options_variable(environment, options);
    CommandLine line(introduction, epilogue);
    add_run_options(line, options);
    Arguments words = line.parse(arguments, has_argument_sources(arguments));
    return {make_plan(std::move(options), environment), std::move(words)};
}

Submission submission_of(TaskList tasks) {
    Submission submission{
        {0, tasks.commands.size(), {}, {}}, std::move(tasks.source), std::move(tasks.lines)};
    submission.job.sizes = std::move(tasks.sizes);
    for (const std::string& command : tasks.commands) {
        detail::ItemFormat{}.append(submission.job.inputs,
                                    [&](std::string& out) { out += command; });
    }
    return submission;
}

int run_as_rank(const Arguments& arguments) {
    TaskList tasks;
    const auto prepare = [&](const Environment& environment, const Bytes* input) {
        Request request = input != nullptr ? decode<Request>(*input) : Request{arguments, {}};
        auto [plan, words] = parse(request.arguments, environment);
        tasks = input != nullptr ? std::move(request.tasks) : read_tasks(words);
        plan.program =
            command_program_files({tasks.commands.begin(), tasks.commands.end()},
                                  plan.options.workdir, value_in(environment, "PATH").value_or(""));
        return plan;
    };
    join_farm(prepare, {});
    const detail::Answers answers = run_on_farm(submission_of(std::move(tasks)));
    if (!close_farm()) return exit_code::internal;
    return answers.errors.empty() ? exit_code::success : exit_code::tasks_failed;
}

}  // namespace

int run_verb(const Arguments& arguments) {
    if (started_by_launcher()) return run_as_rank(arguments);
    if (const auto code = supervise_if_relayed()) return *code;
    const auto [plan, words] = parse(arguments, current_environment());
    Bytes request = encode(Request{arguments, read_tasks(words)});
    return supervise(plan.options, {"run"}, std::move(request));
}

}  // namespace gruppetto
