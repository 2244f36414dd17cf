// gruppetto add: more commands for a run.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "ask_run.hpp"
#include "attribute_options.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "job_size.hpp"
#include "master/jobs/amendment.hpp"
#include "master/jobs/held_tasks.hpp"
#include "master/jobs/publish_paths.hpp"
#include "node/own_additions.hpp"
#include "record/run_writer.hpp"
#include "record/snapshot.hpp"
#include "submitted_job.hpp"
#include "table_options.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr const char* add_introduction = R"(Usage: gruppetto add RUN [OPTIONS] TASKFILE
       gruppetto add RUN [OPTIONS] COMMAND... ::: ARG...
       gruppetto add RUN [OPTIONS] -- COMMAND...           one task

Adds tasks to a run, live or not, and prints their numbers. It makes RUN if there is none. They run
in this directory, with the run's environment. What a task adds to $GRUPPETTO_RUN is added once that
attempt has succeeded, so no numbers are printed there.)";

constexpr const char* add_epilogue = R"(Examples:
  gruppetto add run1 --colsep , --header --name 'fit-{id}' './fit {file} > {out}/fit' :::: sheet.csv
  gruppetto add run1 --after 'fit-*' --mem-per-task 32G -- ./merge {out} {in})";

std::pair<fs::path, AddTasks> parse_add(const Arguments& arguments) {
    AddTasks request{fs::current_path(), {}};
    InputOptions input;
    CommandLine line(add_introduction, add_epilogue);
    line.flag("--replace", request.replaces,
              "A task takes the place of the run's task of that name");
    add_input_options(line, input);
    if (arguments.empty() || arguments[0].starts_with('-')) {
        line.parse(arguments);  // for --help
        throw UsageError(
            "usage: gruppetto add RUN [OPTIONS] (TASKFILE | COMMAND... ::: ARG... | -- "
            "COMMAND...)");
    }

    const auto dashes =
        has_argument_sources(arguments) ? arguments.end() : std::ranges::find(arguments, "--");
    const Arguments words = parse_task_words(line, {arguments.begin() + 1, dashes});
    if (dashes != arguments.end() && !words.empty())
        throw UsageError(fmt::format("'{}' is no option", printable(words[0])));
    request.tasks = dashes == arguments.end()
                        ? read_tasks(words, input)
                        : one_task({dashes + 1, arguments.end()}, input.attributes);
    return {arguments[0], std::move(request)};
}

// Which nodes a queued job gets is not known yet, but it can get no others than the cluster has.
void check_shapes_for_queue(const Additions& additions, const RunFolder& folder) {
    const ShapesInUse shapes = additions.shapes({});
    if (!shapes.empty() && live_job_of(folder)) check_shapes(shapes, nodes_of_cluster());
}

// Bad input makes no folder.
void make_run_for(const AddTasks& request, const RunFolder& folder) try {
    const NumberedJob job(submission_with_table(request.tasks, {}));
    for (Position position = 0; position < job.count(); ++position)
        check_publish_path(job, position,
                           RunFolder(fs::weakly_canonical(fs::absolute(folder.path()))),
                           request.directory);
    refuse_foreign_folder(folder.path());
    fs::create_directories(folder.path());
} catch (const std::system_error& error) {
    throw UsageError(fmt::format("cannot write the run to {}: {}",
                                 printable(folder.path().string(), 4096), error.code().message()));
}

TaskNumber own_task() {
    const char* const task = std::getenv("GRUPPETTO_TASK");
    return task == nullptr ? 0 : parse_count(task).value_or(0);
}

void add_on_success(AddTasks request, const RunFolder& folder, const fs::path& file) {
    if (!fs::is_directory(file.parent_path()))
        throw UsageError("a task can add tasks only on the host on which it was started");
    Additions additions = additions_in(try_read_file(file).value_or(""), own_task());
    additions.parts.push_back(request);
    if (const auto run = read_snapshot(folder))
        check_shapes(Additions{{request}}.shapes({}), run->capacities);
    const TaskIndex index(folder);
    Amender(index).add(additions);
    write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND).get(),
              seal_addition({read_clock(CLOCK_REALTIME), std::move(request)}), file);
}

}  // namespace

int add_verb(const Arguments& arguments) {
    auto [run, request] = parse_add(arguments);
    const RunFolder folder(run);
    if (const char* const file = file_for_own_additions(folder)) {
        add_on_success(std::move(request), folder, file);
        return exit_code::success;
    }
    std::error_code absent;
    const bool has_ended = fs::exists(folder.record(), absent);
    if (!fs::exists(folder.journal(), absent) && !fs::exists(folder.batch_script(), absent))
        make_run_for(request, folder);
    if (!is_claimed(folder)) check_shapes_for_queue({{request}}, folder);
    const std::optional<Answer> answer = ask_run(folder, std::move(request));
    if (!answer) return exit_code::success;
    std::string numbers;
    each_task(answer->tasks, [&](TaskNumber task) { numbers += fmt::format("{}\n", task); });
    write_all(STDOUT_FILENO, numbers, "standard output");
    if (!answer->is_from_master && !numbers.empty() &&
        (has_ended || fs::exists(folder.record(), absent)))
        say("the run has ended, so the tasks will run " + at_next_start(folder));
    return exit_code::success;
}

}  // namespace gruppetto
