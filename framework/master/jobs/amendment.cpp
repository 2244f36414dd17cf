#include "master/jobs/amendment.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "master/jobs/catalogue.hpp"
#include "master/jobs/held_tasks.hpp"
#include "master/jobs/publish_paths.hpp"
#include "record/checkpoint_file.hpp"
#include "record/stored_run.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

// A larger request costs a master less as a part of its list than as a job of its own.
constexpr std::uint64_t most_appended = 1000;

void each_attributes(const Additions& additions, const auto& visit) {
    for (const AddTasks& part : additions.parts) {
        const std::vector<std::string_view> texts = part.tasks.attributes.views();
        for (std::size_t task = 0; task < texts.size(); ++task)
            visit(Attributes(texts[task]), [&] { return part.tasks.origins.place_of(task); });
    }
}

std::string id_of_additions(std::uint32_t session, AttemptId attempt) {
    return fmt::format("attempt-{}.{}", session, index_of(attempt));
}

// Also by a task of the same name, whose place `adder` has taken.
TaskSet added_earlier_by(TaskNumber adder, const History& past, const Declarations& declared) {
    if (adder == 0) return {};
    const std::string_view name = declared.name_of(adder);
    std::set<std::string> ids;
    std::vector<TaskRange> tasks;
    past.replay_of<AttemptEnded, RequestServed>(
        Overloaded{[&](const AttemptEnded& ended) {
                       const TaskNumber task = ended.attempt.tasks.first;
                       if (!ended.results.empty() &&
                           (task == adder || (!name.empty() && declared.name_of(task) == name)))
                           ids.insert(id_of_additions(ended.session, ended.attempt.id));
                   },
                   [&](const RequestServed& served) {
                       if (ids.contains(served.id))
                           tasks.insert(tasks.end(), served.tasks.begin(), served.tasks.end());
                   }});
    return TaskSet(std::move(tasks));
}

// Those tasks and all after them. One that is cancelled stays so, unless it is among the `revived`.
TaskSet to_run_anew(const std::vector<TaskNumber>& tasks, const TaskSet& revived,
                    const TaskIndex& index, const Declarations& declared) {
    const std::vector<bool> is_redone = declared.with_descendants(tasks);
    TaskSet anew;
    for (TaskNumber task = 1; task < is_redone.size(); ++task) {
        if (is_redone[task] &&
            (index.status(task) != TaskStatus::cancelled || revived.contains(task)))
            anew.add(task);
    }
    return anew;
}

void requeue(const TaskSet& tasks, Amendment& amendment, const Declarations& declared) {
    if (tasks.empty()) return;
    std::vector<TaskRange> outdated = amendment.outdated.ranges();
    outdated.insert(outdated.end(), tasks.ranges().begin(), tasks.ranges().end());
    amendment.outdated = TaskSet(std::move(outdated));
    each_task(tasks.ranges(), [&](TaskNumber task) {
        amendment.with_files.emplace_back(task, declared.name_of(task));
    });
    amendment.entries.add(TasksRequeued{tasks.ranges()});
}

void refuse_taken_names(const Additions& additions, const NumberedJob& job,
                        const Revision& revision, const TaskIndex& index,
                        const Declarations& declared, const TaskSet& earlier) {
    const TaskSet held(declared.held());
    for (const AddTasks& part : additions.parts) {
        if (part.replaces) continue;
        each_attributes({{part}}, [&](const Attributes& attributes, const auto& place) {
            const std::string& name = attributes[Key::name];
            const TaskNumber namesake = name.empty() ? 0 : index.find(name);
            if (!held.contains(namesake) || earlier.contains(namesake)) return;
            const Position position = job.table()->names().find(name).value();
            if (additions.adder != 0 && revision.number_of(position) == namesake) return;
            throw UsageError(fmt::format(
                "{}: the run has a task '{}' already; with --replace, this one takes its place",
                place(), printable(name)));
        });
    }
}

void refuse_if_blocked(TaskNumber task, const std::vector<bool>& is_blocked, const TaskIndex& index,
                       const Declarations& declared) {
    TaskNumber first = task;
    for (TaskNumber child = 0; std::exchange(child, first) != first;) {
        for (const TaskRange parents : declared.parents_of(child)) {
            for (TaskNumber parent = parents.first; parent < parents.end(); ++parent) {
                if (is_blocked[parent]) first = parent;
            }
        }
    }
    if (first == task) return;
    throw UsageError(fmt::format("task {} comes after {}, whose status is {}; name that too",
                                 declared.label_of(task), declared.label_of(first),
                                 name_of(index.status(first))));
}

void note_outdated(Amendment& amendment, const Revision& revision, const Declarations& declared) {
    std::vector<TaskNumber> outdated = revision.replaced();
    for (Position position = 0; position < revision.count(); ++position) {
        if (revision.is_outdated(position)) outdated.push_back(revision.number_of(position));
    }
    amendment.outdated = TaskSet(std::move(outdated));
    for (const TaskNumber task : revision.with_outdated_files())
        amendment.with_files.emplace_back(task, declared.name_of(task));
}

}  // namespace

void require_commands(bool has_kernels, const RunFolder& folder) {
    if (!has_kernels) return;
    throw UsageError(
        fmt::format("{} is the run of a linked program, which only that program can go on with",
                    printable(folder.path().string(), 4096)));
}

void Amendment::set_files_aside(const RunFolder& folder, bool checkpoints_too) const {
    for (const auto& [task, name] : with_files) folder.set_aside(task, name);
    if (!checkpoints_too || (outdated.empty() && cancelled.empty())) return;
    for (const TaskNumber task : tasks_with_checkpoints(folder)) {
        if (outdated.contains(task) || cancelled.contains(task)) remove_checkpoint(folder, task);
    }
}

ShapesInUse Additions::shapes(const Terms& defaults) const {
    ShapesInUse shapes;
    each_attributes(*this, [&](const Attributes& attributes, const auto& place) {
        const Shape shape = attributes.terms(defaults).shape;
        if (shape != defaults.shape && !shapes.contains(shape)) shapes[shape] = place();
    });
    return shapes;
}

WonAdditions::WonAdditions(std::uint32_t session, const AttemptFact& attempt,
                           std::string_view sealed)
    : task(attempt.tasks.first),
      is_first_attempt(attempt.number <= 1),
      id(id_of_additions(session, attempt.id)),
      pieces(sealed) {}

Additions WonAdditions::open() const {
    Additions additions = additions_in(pieces, task);
    additions.may_repeat = !is_first_attempt;
    return additions;
}

Additions additions_in(std::string_view sealed_pieces, TaskNumber adder) try {
    Additions additions{{}, adder};
    for (OwnAddition& addition : unseal_additions(sealed_pieces))
        additions.parts.push_back(std::move(addition.request));
    return additions;
} catch (const DecodeError& error) {
    throw UsageError(
        fmt::format("the list of tasks that it has added is unreadable: {}", error.what()));
}

Amender::Amender(const TaskIndex& index, bool is_live, Terms defaults, StepNames steps)
    : index_(index),
      folder_(fs::weakly_canonical(fs::absolute(index.folder().path()))),
      is_live_(is_live),
      defaults_(defaults),
      steps_(std::move(steps)) {}

fs::path Amender::workdir_or(const fs::path& first) const {
    const WorkFolder& last = index_.last_place();
    return last.workdir.empty() ? first : workdir_now(last, folder_.path());
}

Amendment Amender::begin(const fs::path& workdir) const {
    Amendment amendment;
    const WorkFolder& last = index_.last_place();
    if (last.workdir != workdir || last.run_folder != folder_.path())
        amendment.entries.add(WorkFolder{workdir, folder_.path(), index_.last_task() + 1});
    return amendment;
}

TaskList Amender::list_of(const Additions& additions, const fs::path& workdir) const {
    TaskList all;
    for (const AddTasks& part : additions.parts) {
        TaskList tasks = part.tasks;
        Attributes place;
        place[Key::added_from] = fs::path(part.directory).lexically_relative(workdir);
        override_attributes(tasks, place);
        // One that goes on from a checkpoint may add a task again.
        all = all.commands.count == 0 ? std::move(tasks) : merged(all, tasks, true);
    }
    return all;
}

bool Amender::only_appends(const Additions& additions) const {
    std::uint64_t count = 0;
    for (const AddTasks& part : additions.parts) count += part.tasks.commands.count;
    if (count > most_appended || additions.may_repeat) return false;
    bool stands_alone = true;
    each_attributes(additions, [&](const Attributes& attributes, const auto& /*place*/) {
        const std::string& name = attributes[Key::name];
        stands_alone =
            stands_alone && !attributes.has(Key::after) && !attributes.has(Key::publish) &&
            (name.empty() || (index_.find(name) == 0 && !index_.is_matched_by_glob(name)));
    });
    return stands_alone;
}

Amendment Amender::append(TaskList tasks, const fs::path& workdir) const {
    Amendment amendment = begin(workdir);
    const std::vector<std::string_view> commands = tasks.commands.views();
    const std::vector<std::string> kept(commands.begin(), commands.end());
    const TaskTable& table =
        *amendment.appended.emplace(submission_with_table(std::move(tasks), defaults_, steps_))
             .table;
    for (Position position = 0; position < table.count(); ++position) {
        const TaskNumber task = index_.last_task() + 1 + position;
        append_task(amendment.tasks, task);
        amendment.entries.add(TasksAdded{
            task, encode(hash_bytes(kept[position], seed_of_commands(workdir))), kept[position]});
        if (!std::isnan(table.size_of(position)))
            amendment.entries.add(TaskSizes{task, {table.size_of(position)}});
        amendment.entries.add(
            TaskDeclared{task, table.names()[position], table.text_of(position), {}});
    }
    return amendment;
}

Amendment Amender::add(const Additions& additions) const {
    require_commands(index_.has_kernels(), index_.folder());
    if (additions.parts.empty()) return {};
    const fs::path workdir = workdir_or(additions.parts[0].directory);
    TaskList tasks = list_of(additions, workdir);
    if (only_appends(additions)) return append(std::move(tasks), workdir);

    const StoredRun run(folder_);
    const History& past = run.history();
    Catalogue catalogue(past, folder_.path(), {.workdir = workdir}, true);
    const Declarations& declared = catalogue.declared();
    const TaskSet earlier = added_earlier_by(additions.adder, past, declared);
    const NumberedJob job(
        submission_with_table(merged(held_tasks(past, earlier), tasks, true), defaults_));
    const Revision revision = catalogue.revise(job, Catalogue::Purpose::addition);
    refuse_taken_names(additions, job, revision, index_, declared, earlier);

    Amendment amendment = begin(workdir);
    amendment.revises_list = true;
    note_outdated(amendment, revision, declared);
    std::vector<TaskNumber> repeated;
    for (Position position = 0; position < job.count() && !earlier.empty(); ++position) {
        const TaskNumber task = revision.number_of(position);
        if (job.number_in_run(position) == 0 && earlier.contains(task)) repeated.push_back(task);
    }
    if (!repeated.empty())
        requeue(to_run_anew(repeated, {}, index_, declared), amendment, declared);
    catalogue.enter(job, revision, [&](const Entry& entry) { amendment.entries.add(entry); });
    TasksRequeued retried;
    for (Position position = 0; position < job.count(); ++position) {
        if (job.number_in_run(position) != 0) continue;
        const TaskNumber task = revision.number_of(position);
        if (revision.runs(position)) check_publish_path(job, position, folder_, workdir);
        // Its path may be new, and the master publishes there as it reads its list again.
        if (is_live_ && revision.has_result(position) &&
            job.table()->attributes_of(position).has(Key::publish))
            amendment.entries.add(FolderDue{task});
        append_task(amendment.tasks, task);
        if (past.status(task) == TaskStatus::failed) append_task(retried.ranges, task);
    }
    if (!retried.ranges.empty()) amendment.entries.add(retried);
    if (auto blocked = revision.blocked(); !blocked.empty())
        amendment.entries.add(TasksSkipped{std::move(blocked)});
    return amendment;
}

Amendment Amender::enter(const JobTasks& queued) const {
    const StoredRun run(folder_);
    const NumberedJob job(
        submission_with_table(merged(queued.tasks, added_tasks(run.history()), false), defaults_));
    Catalogue catalogue(run.history(), folder_.path(), {.workdir = queued.workdir}, false);
    const Revision revision = catalogue.revise(job);
    Amendment amendment = begin(queued.workdir);
    note_outdated(amendment, revision, catalogue.declared());
    catalogue.enter(job, revision, [&](const Entry& entry) { amendment.entries.add(entry); });
    TasksRequeued again;
    for (Position position = 0; position < job.count(); ++position) {
        if (revision.runs(position) && !revision.is_new(position))
            append_task(again.ranges, revision.number_of(position));
    }
    if (!again.ranges.empty()) amendment.entries.add(again);
    return amendment;
}

Amendment Amender::cancel(const CancelTasks& request) const {
    if (request.all && index_.has_kernels())
        throw UsageError("--all is for commands; stop a linked program with a signal, or scancel");
    std::vector<TaskNumber> tasks;
    Amendment amendment;
    for (const std::string& word : request.words) {
        const TaskNumber task = index_.task_meant_by(word);
        const TaskStatus status = index_.status(task);
        // A resume would run a failed one again. A live program has been told of its failure.
        const bool is_failure = status == TaskStatus::failed && !(is_live_ && index_.has_kernels());
        if (is_failure || status == TaskStatus::unfinished || status == TaskStatus::skipped)
            tasks.push_back(task);
        amendment.revises_list = amendment.revises_list || is_failure;
    }
    for (TaskNumber task = 1; request.all && task <= index_.last_task(); ++task) {
        if (index_.status(task) == TaskStatus::unfinished) tasks.push_back(task);
    }
    amendment.cancelled = TaskSet(tasks);
    amendment.tasks = amendment.cancelled.ranges();
    if (tasks.empty()) return amendment;
    amendment.entries.add(TasksCancelled{amendment.tasks});
    if (is_live_) return amendment;  // its graph skips what comes after them

    const StoredRun run(folder_);
    const std::vector<bool> is_blocked = Declarations(run.history()).with_descendants(tasks);
    TasksSkipped skipped;
    for (TaskNumber task = 1; task < is_blocked.size(); ++task) {
        if (is_blocked[task] && !amendment.cancelled.contains(task) &&
            index_.status(task) == TaskStatus::unfinished)
            append_task(skipped.ranges, task);
    }
    if (!skipped.ranges.empty()) amendment.entries.add(skipped);
    return amendment;
}

Amendment Amender::redo(const RedoTasks& request) const {
    if (is_live_ && index_.has_kernels())
        throw UsageError(
            "a linked program is running, and has its results; redo them after its end");
    const StoredRun run(folder_);
    const Declarations declared(run.history());
    const TaskSet held(declared.held());
    std::vector<TaskNumber> tasks;
    for (const std::string& word : request.words) {
        tasks.push_back(index_.task_meant_by(word));
        if (!held.contains(tasks.back()))
            throw UsageError(
                fmt::format("task {} is no longer among the run's tasks", printable(word)));
    }
    const TaskSet anew = to_run_anew(tasks, TaskSet(tasks), index_, declared);
    // A resume runs a failed task again, and a live run does not.
    std::vector<TaskNumber> hindrances;
    each_task(held.ranges(), [&](TaskNumber task) {
        const TaskStatus status = index_.status(task);
        if (!anew.contains(task) &&
            (status == TaskStatus::cancelled || (is_live_ && status == TaskStatus::failed)))
            hindrances.push_back(task);
    });
    const std::vector<bool> is_blocked = declared.with_descendants(hindrances);
    for (const TaskNumber task : tasks) refuse_if_blocked(task, is_blocked, index_, declared);
    TaskSet unblocked;
    each_task(anew.ranges(), [&](TaskNumber task) {
        if (!is_blocked[task] || index_.status(task) != TaskStatus::skipped) unblocked.add(task);
    });
    Amendment amendment{.tasks = unblocked.ranges(), .revises_list = true};
    requeue(unblocked, amendment, declared);
    return amendment;
}

Amendment Amender::close(const CloseRun& request) const {
    Amendment amendment;
    amendment.entries.add(RunClosed{!is_live_ && (request.has_job || !index_.has_had_session())});
    return amendment;
}

Amendment Amender::amend(const Request& request) const {
    return std::visit(Overloaded{[this](const AddTasks& tasks) { return add({{tasks}}); },
                                 [this](const CancelTasks& tasks) { return cancel(tasks); },
                                 [this](const RedoTasks& tasks) { return redo(tasks); },
                                 [this](const CloseRun& run) { return close(run); },
                                 [this](const JobTasks& job) { return enter(job); },
                                 [](const FetchOutput&) { return Amendment{}; }},
                      request);
}

}  // namespace gruppetto
