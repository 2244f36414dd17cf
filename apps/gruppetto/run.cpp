// gruppetto run: shell commands on the farm.
#include "base/errors.hpp"
#include "launch/launcher.hpp"
#include "launch/options.hpp"
#include "launch/rank.hpp"
#include "launch/serial_start.hpp"
#include "launch/supervisor.hpp"
#include "run_request.hpp"
#include "table_options.hpp"
#include "task_list.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

constexpr const char* introduction =
    R"(Usage: gruppetto run [OPTIONS] TASKFILE             a command a line; - is standard input
       gruppetto run [OPTIONS] COMMAND... ::: ARG...  also :::: FILE, with an argument a line

{} stands for the argument, {.} {/} {//} {/.} {abs} for parts of its path, {1} or {name} for a
column, {#} for the task's place in the input, and {%} for its worker. {out} is a folder of the
attempt's own, which becomes RUN/results/TASK if it wins. A task may append progress such as 40/100
to $GRUPPETTO_PROGRESS, and keep its state in $GRUPPETTO_CHECKPOINT.)";

constexpr const char* epilogue =
    R"(Examples:
  gruppetto run -n 8 --idempotent tasks.txt
  gruppetto run --out run1 'gzip -c {} > {out}/data.gz' ::: *.dat
  gruppetto run --colsep , --header ./sim --temp {temp} --mesh {mesh} :::: sweep.csv
  mpirun -n 129 gruppetto run --out run1 --resume tasks.txt

Exit codes: 0 every task succeeded, 1 some failed, 2 bad usage or input,
75 stopped early and can be resumed, 70 any other failure.)";

struct RunCall {
    Plan plan;
    Arguments words;  // that say what to run
    TableFormat format;
    bool dry_run = false;
};

// Flags override GRUPPETTO_OPTIONS.
RunCall parse_run(const Arguments& arguments, const Environment& environment) {
    Options options;
    apply_options_variable(environment, options);
    RunCall call;
    CommandLine line(introduction, epilogue);
    add_run_options(line, options);
    add_table_options(line, call.format);
    line.flag("--dry-run", call.dry_run, "Print the commands, and run none");
    call.words = parse_task_words(line, arguments);
    call.plan = make_plan(std::move(options), environment);
    return call;
}

// A dry run ends here, as --help does.
TaskList tasks_of(const RunCall& call) {
    TaskList tasks = read_tasks(call.words, call.format);
    if (!call.dry_run) return tasks;
    std::string listing;
    for (const std::string_view command : tasks.commands.views())
        listing += as_task_line(command) + '\n';
    throw PrintAndExit{std::move(listing)};
}

Plan with_program(Plan plan, const TaskList& tasks) {
    plan.program = command_program_files(tasks.commands.views(), plan.options.workdir,
                                         value_in(plan.environment, "PATH").value_or(""));
    return plan;
}

Submission submission_of(TaskList tasks) {
    Submission submission{{}, std::move(tasks.source), std::move(tasks.lines)};
    submission.job.count = tasks.commands.count;
    submission.job.inputs = std::move(tasks.commands.block);
    submission.job.sizes = std::move(tasks.sizes);
    return submission;
}

int work_through(detail::Runtime& farm, TaskList tasks) {
    const detail::Answers answers = farm.run(submission_of(std::move(tasks)));
    if (!farm.finish(false)) return exit_code::internal;
    return answers.errors.empty() ? exit_code::success : exit_code::tasks_failed;
}

int run_as_rank(const Arguments& arguments) {
    TaskList tasks;
    const auto prepare = [&](const Environment& environment, Bytes* input) {
        RunRequest request =
            input != nullptr ? unpack_request(std::move(*input)) : RunRequest{arguments, {}};
        RunCall call = parse_run(request.arguments, environment);
        tasks = input != nullptr ? std::move(request.tasks) : tasks_of(call);
        return with_program(std::move(call.plan), tasks);
    };
    const auto farm = join_farm(prepare, {}, KeeperStart::fork);
    return work_through(*farm, std::move(tasks));
}

}  // namespace

int run_verb(const Arguments& arguments) {
    become_node_if_asked({}, KeeperStart::fork);
    if (is_started_for_farm()) return run_as_rank(arguments);
    if (const auto code = supervise_if_relayed()) return *code;
    const RunCall call = parse_run(arguments, current_environment());
    if (call.plan.options.serial) {
        TaskList tasks = tasks_of(call);
        const auto farm = start_serial_farm(with_program(call.plan, tasks), {});
        return work_through(*farm, std::move(tasks));
    }
    Bytes request = pack_request({arguments, tasks_of(call)});
    return supervise(call.plan.options, {"run"}, std::move(request));
}

}  // namespace gruppetto
