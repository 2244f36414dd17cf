// gruppetto run: shell commands on the farm.
#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "held_run.hpp"
#include "launch/launcher.hpp"
#include "launch/options.hpp"
#include "launch/rank.hpp"
#include "launch/serial_start.hpp"
#include "launch/supervisor.hpp"
#include "run_request.hpp"
#include "table_options.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

constexpr const char* introduction =
    R"(Usage: gruppetto run [OPTIONS] TASKFILE             a command a line; - is standard input
       gruppetto run [OPTIONS] COMMAND... ::: ARG...  also :::: FILE, with an argument a line
       gruppetto run [OPTIONS] RUN                  goes on with the tasks and options of RUN

{} stands for the argument, {.} {/} {//} {/.} {abs} for parts of its path, {1} or {name} for a
column, {#} for the task's place in the input, and {%} for its worker. {out} is a folder of the
attempt's own, which becomes RUN/results/TASK if it wins. A task may append progress such as 40/100
to $GRUPPETTO_PROGRESS, and keep its state in $GRUPPETTO_CHECKPOINT.

A line may end in attributes, as in `#: name=fit after=prepare-* cpus=4 mem=8G`. The flags from
--name on set one for every task, and may hold replacement strings.)";

constexpr const char* epilogue =
    R"(Examples:
  gruppetto run -n 8 --idempotent tasks.txt
  gruppetto run --out run1 'gzip -c {} > {out}/data.gz' ::: *.dat
  gruppetto run --colsep , --header ./sim --temp {temp} --mesh {mesh} :::: sweep.csv
  mpirun -n 129 gruppetto run --out run1 --resume tasks.txt

Exit codes: 0 every task succeeded, 1 some failed, 2 bad usage or input,
75 stopped early and can be resumed, 70 any other failure.)";

struct RunCall {
    Arguments arguments;  // with those that a run to go on with has added
    Options options;      // as the user gave them
    CommandOptions commands;
    Plan plan;
    Arguments words;  // that say what to run
    bool dry_run = false;
};

// Flags override GRUPPETTO_OPTIONS.
RunCall parse_run(const Arguments& arguments, const Environment& environment,
                  bool is_complete = false) {
    RunCall call;
    call.arguments = arguments;
    apply_options_variable(environment, call.options);
    CommandLine line(introduction, epilogue);
    add_run_options(line, call.options);
    add_command_options(line, call.commands);
    line.flag("--dry-run", call.dry_run,
              "Print the commands, and run none; with --resume, those that would run");
    call.words = parse_task_words(line, arguments);
    if (!is_complete && names_run(call.words)) {
        Arguments all = arguments_to_go_on(call.words[0], line.given());
        all.insert(all.end(), arguments.begin(), arguments.end());
        return parse_run(all, environment, true);
    }
    call.plan = make_plan(call.options, environment);
    call.plan.flags = flags_to_remember(line.given());
    return call;
}

std::string listing_of(const Preview& preview, bool says_why) {
    const NumberedJob& job = preview.job();
    std::string listing;
    std::uint64_t running = 0;
    for (Position position = 0; position < job.count(); ++position) {
        if (!preview.revision().runs(position)) continue;
        ++running;
        Attributes attributes = job.table()->attributes_of(position);
        attributes.row.clear();
        if (attributes[Key::added_from] == ".") attributes[Key::added_from].clear();
        if (says_why) {
            listing += fmt::format(
                "# task {}: {}\n",
                label_for(preview.revision().number_of(position), attributes[Key::name]),
                preview.revision().why(position));
        }
        listing += as_task_line(job.input(position), attributes) + '\n';
    }
    if (says_why) say(fmt::format("{} of {} would run", running, counted(job.count(), "task")));
    return listing;
}

// Reads the tasks, checks them as a whole, and fits the plan to them. A dry run ends here, as
// --help does.
TaskList checked_tasks(RunCall& call) {
    TaskList tasks = tasks_named(call.words, call.commands, call.plan.options);
    if (call.dry_run) tasks.give_all_attributes();
    const auto table = table_of(tasks, call.options);
    if (!table) {
        if (call.dry_run) throw PrintAndExit{};
        return tasks;
    }
    fit_plan(call.plan, call.options, call.commands, *table);
    if (call.dry_run || table->uses(Key::publish)) {
        const Preview preview(call.plan, submission_of(tasks, table));
        preview.check_publish_paths();
        if (call.dry_run) throw PrintAndExit{listing_of(preview, call.plan.options.resume)};
    }
    table->give_back(tasks);
    return tasks;
}

Submission prepare_submission(RunCall& call, TaskList tasks) {
    Plan& plan = call.plan;
    plan.program = command_program_files(tasks.commands.views(), plan.options.workdir,
                                         value_in(plan.environment, "PATH").value_or(""));
    auto table = table_of(tasks, call.options);
    if (table) fit_plan(plan, call.options, call.commands, *table);
    return submission_of(std::move(tasks), std::move(table));
}

int work_through(detail::Runtime& farm, Submission submission) {
    const detail::Answers answers = farm.run(std::move(submission));
    if (!farm.finish(false)) return exit_code::internal;
    return answers.errors.empty() ? exit_code::success : exit_code::tasks_failed;
}

int run_as_rank(const Arguments& arguments) {
    Submission submission;
    const auto prepare = [&](const Environment& environment, Bytes* input) {
        RunRequest request =
            input != nullptr ? unpack_request(std::move(*input)) : RunRequest{arguments, {}};
        RunCall call = parse_run(request.arguments, environment, input != nullptr);
        submission = prepare_submission(
            call, input != nullptr ? std::move(request.tasks) : checked_tasks(call));
        return std::move(call.plan);
    };
    const auto farm = join_farm(prepare, {}, KeeperStart::fork);
    return work_through(*farm, std::move(submission));
}

}  // namespace

int run_verb(const Arguments& arguments) {
    become_node_if_asked({}, KeeperStart::fork);
    if (is_started_for_farm()) return run_as_rank(arguments);
    if (const auto code = supervise_if_relayed()) return *code;
    RunCall call = parse_run(arguments, current_environment());
    TaskList tasks = checked_tasks(call);
    if (call.plan.options.serial) {
        Submission submission = prepare_submission(call, std::move(tasks));
        return work_through(*start_serial_farm(call.plan, {}), std::move(submission));
    }
    check_shapes_before_launch(call.plan);
    Bytes request = pack_request({call.arguments, std::move(tasks)});
    return supervise(call.plan.options, {"run"}, std::move(request));
}

}  // namespace gruppetto
