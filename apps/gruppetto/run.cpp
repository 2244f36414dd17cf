// gruppetto run: shell commands on the farm.
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "held_run.hpp"
#include "launch/launcher.hpp"
#include "launch/options.hpp"
#include "launch/rank.hpp"
#include "launch/serial_start.hpp"
#include "launch/supervisor.hpp"
#include "record/task_index.hpp"
#include "run_request.hpp"
#include "table_options.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

constexpr const char* introduction =
    R"(Usage: gruppetto run [OPTIONS] TASKFILE             a command a line; - is standard input
       gruppetto run [OPTIONS] COMMAND... ::: ARG...  also :::: FILE, with an argument a line
       gruppetto run [OPTIONS] RUN                  goes on with the tasks and options of RUN
       gruppetto run [OPTIONS] --open --out RUN     waits for `gruppetto add`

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

Exit codes: 0 every task succeeded, 1 some failed or were cancelled, 2 bad usage or input,
75 stopped early and can be resumed, 70 any other failure.)";

struct RunCall {
    Arguments arguments;  // with those that a run to go on with has added
    Options options;      // as the user gave them
    CommandOptions commands;
    Plan plan;
    Arguments words;      // that say what to run
    TaskNumber seen = 0;  // the last task that the run had when its tasks were read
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
    if (call.options.keep_values) {
        throw UsageError(
            "--keep-values is for the kernels of a linked program; a command's output and {out} "
            "folder are always kept");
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
    auto [tasks, seen] = tasks_named(call.words, call.commands, call.plan.options);
    call.seen = seen;
    const auto table = table_of(tasks, call.options, call.commands.is_open || call.dry_run);
    fit_plan(call.plan, call.options, call.commands, table.get(), tasks);
    if (!table) return std::move(tasks);
    if (call.dry_run || table->uses(Key::publish)) {
        const Preview preview(call.plan, submission_of(tasks, table));
        preview.check_publish_paths();
        if (call.dry_run) throw PrintAndExit{listing_of(preview, call.plan.options.resume)};
    }
    table->give_back(tasks);
    return std::move(tasks);
}

// The list and its table, between the plan and the run's start.
struct Prepared {
    TaskList tasks;
    std::shared_ptr<TaskTable> table;
    std::filesystem::path out;
    Terms default_terms;
    TaskNumber seen = 0;
};

Prepared prepare_tasks(RunCall& call, TaskList tasks) {
    Plan& plan = call.plan;
    plan.program = command_program_files(tasks.commands.views(), plan.options.workdir,
                                         value_in(plan.environment, "PATH").value_or(""));
    auto table = table_of(tasks, call.options, call.commands.is_open);
    fit_plan(plan, call.options, call.commands, table.get(), tasks);
    return {std::move(tasks), std::move(table), plan.options.out, plan.default_terms, call.seen};
}

// Until the master had claimed the run, tasks could still be added without it.
Submission with_latest_additions(Prepared prepared) {
    const RunFolder folder(prepared.out);
    TaskList added;
    if (!prepared.out.empty() && TaskIndex(folder).last_task() > prepared.seen)
        added = added_tasks(StoredRun(folder).history(), prepared.seen);
    if (added.commands.count == 0)
        return submission_of(std::move(prepared.tasks), std::move(prepared.table));
    if (prepared.table) prepared.table->give_back(prepared.tasks);
    return submission_with_table(merged(prepared.tasks, added, true), prepared.default_terms);
}

int work_through(detail::Runtime& farm, Prepared prepared) {
    const detail::Answers answers = farm.run(with_latest_additions(std::move(prepared)));
    if (!farm.finish(false)) return exit_code::internal;
    return answers.errors.empty() ? exit_code::success : exit_code::tasks_failed;
}

int run_as_rank(const Arguments& arguments) {
    Prepared prepared;
    const auto prepare = [&](const Environment& environment, Bytes* input) {
        RunRequest request =
            input != nullptr ? unpack_request(std::move(*input)) : RunRequest{arguments, {}};
        RunCall call = parse_run(request.arguments, environment, input != nullptr);
        call.seen = request.seen;
        prepared =
            prepare_tasks(call, input != nullptr ? std::move(request.tasks) : checked_tasks(call));
        return std::move(call.plan);
    };
    const auto farm = join_farm(prepare, {}, KeeperStart::fork);
    return work_through(*farm, std::move(prepared));
}

}  // namespace

int run_verb(const Arguments& arguments) {
    become_node_if_asked({}, KeeperStart::fork);
    if (is_started_for_farm()) return run_as_rank(arguments);
    if (const auto code = supervise_if_relayed()) return *code;
    RunCall call = parse_run(arguments, current_environment());
    TaskList tasks = checked_tasks(call);
    if (call.plan.options.serial) {
        Prepared prepared = prepare_tasks(call, std::move(tasks));
        return work_through(*start_serial_farm(call.plan, {}), std::move(prepared));
    }
    check_shapes_before_launch(call.plan);
    Bytes request = pack_request({call.arguments, std::move(tasks), call.seen});
    return supervise(call.plan.options, {"run"}, std::move(request));
}

}  // namespace gruppetto
