// gruppetto add: more commands for a run that is not live.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "amendment.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "held_run.hpp"
#include "table_options.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr const char* add_introduction = R"(Usage: gruppetto add RUN [OPTIONS] TASKFILE
       gruppetto add RUN [OPTIONS] COMMAND... ::: ARG...
       gruppetto add RUN [OPTIONS] -- COMMAND...           one task

Adds tasks to a run that is not live, or to a new one, and prints their numbers. They run in this
directory, at the next `gruppetto run RUN` or `gruppetto submit RUN`.)";

constexpr const char* add_epilogue = R"(Examples:
  gruppetto add run1 --colsep , --header --name 'fit-{id}' './fit {file} > {out}/fit' :::: sheet.csv
  gruppetto add run1 --after 'fit-*' --mem-per-task 32G -- ./merge {out} {in})";

struct AddRequest {
    fs::path run;
    TaskList tasks;
    bool replaces = false;
};

AddRequest parse_add(const Arguments& arguments) {
    AddRequest request;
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
    request.run = arguments[0];
    const auto dashes =
        has_argument_sources(arguments) ? arguments.end() : std::ranges::find(arguments, "--");
    const Arguments words = parse_task_words(line, {arguments.begin() + 1, dashes});
    if (dashes != arguments.end() && !words.empty())
        throw UsageError(fmt::format("'{}' is no option", printable(words[0])));
    request.tasks = dashes == arguments.end()
                        ? read_tasks(words, input)
                        : one_task({dashes + 1, arguments.end()}, input.attributes);
    return request;
}

void note_directory(TaskList& tasks, const fs::path& workdir) {
    const IndexedTexts before(std::exchange(tasks.attributes, {}));
    const fs::path here = fs::current_path().lexically_relative(workdir);
    for (std::size_t task = 0; task < tasks.commands.count; ++task) {
        Attributes attributes(before[task]);
        attributes[Key::added_from] = here;
        tasks.attributes.add(attributes.text());
    }
}

// All that the run will hold.
Submission with_held(const AddRequest& request, const History& past, const fs::path& workdir) {
    require_commands(past, RunFolder(request.run));
    TaskList tasks = request.tasks;
    note_directory(tasks, workdir);
    const TaskList held = held_tasks(past, Held::all);
    TaskList all = merged(held, tasks, true);
    all.give_all_attributes();
    auto table = table_of(all, {});
    if (request.replaces || all.commands.count == held.commands.count + tasks.commands.count)
        return submission_of(std::move(all), std::move(table));
    Position taken = 0;
    while (all.origins.lines[taken] > Origins::of_run) ++taken;
    throw UsageError(
        fmt::format("{}: the run has a task '{}' already; with --replace, this one takes its place",
                    all.origins.place_of(taken), printable(table->names()[taken])));
}

}  // namespace

int add_verb(const Arguments& arguments) {
    const AddRequest request = parse_add(arguments);
    const RunFolder folder(request.run);
    Options options;
    std::optional<NumberedJob> job;
    const auto check = [&](const History& past) {
        options.workdir = last_workdir(past, folder);
        job.emplace(with_held(request, past, options.workdir));
    };
    // Bad input makes no folder.
    if (!names_run({request.run})) check(History(std::string_view(), 0));
    std::string numbers;
    amend_run(request.run, check, [&](const WritableRun& run, JournalWriter& journal) {
        Catalogue catalogue(run.past->history(), run.folder.path(), options, true);
        const Revision revision = catalogue.revise(*job);
        set_aside_outdated(revision, catalogue.declared(), run.folder);
        journal.append(catalogue.place());
        catalogue.enter(*job, revision, [&](const Entry& entry) { journal.append(entry); });
        for (Position position = 0; position < job->count(); ++position) {
            if (!job->is_from_run(position))
                numbers += fmt::format("{}\n", revision.number_of(position));
        }
    });
    write_all(STDOUT_FILENO, numbers, "standard output");
    return exit_code::success;
}

}  // namespace gruppetto
