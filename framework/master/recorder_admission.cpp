// The recorder's work for a job that is about to start.
#include <fmt/format.h>

#include "base/text.hpp"
#include "master/jobs/task_graph.hpp"
#include "master/recorder.hpp"

namespace gruppetto {

// Returns how many tasks cannot run, on account of one that they come after.
std::uint64_t Recorder::admit_table(NumberedJob& job, const Catalogue::Journal& journal) {
    const Revision revision = catalogue_.revise(job);
    run_.claim->verify();
    for (const TaskNumber task : revision.with_outdated_files())
        run_.folder.set_aside(task, catalogue_.declared().name_of(task));
    catalogue_.admit(job, revision, journal);
    publish_standing_results(job, revision);
    return job.failed() + job.cancelled > 0 ? count_tasks(revision.blocked()) : 0;
}

// In case a crash or a new path has left that to do.
void Recorder::publish_standing_results(NumberedJob& job, const Revision& revision) {
    committer_.take_commits();  // of a graph that this one replaces
    std::unordered_map<TaskNumber, Position> parents;
    for (Position position = 0; position < job.count() && job.table()->uses(Key::publish);
         ++position) {
        if (!revision.has_result(position)) continue;
        const TaskNumber task = revision.number_of(position);
        const auto publish =
            committer_.action_for(*job.table(), position, task, revision.won_at(task));
        if (!publish) continue;
        if (!job.table()->dependencies().joins_after(position).empty()) parents[task] = position;
        const auto report_failure = [this, publish, task] {
            if (!publish()) committer_.report({task, false});
        };
        change_files(task, report_failure, job.own_receipt());
    }
    settle_files();
    for (const auto& [task, is_published] : committer_.take_commits()) {
        if (is_published) continue;
        if (parents.contains(task)) job.graph->skip_children(parents[task]);
        unplaced_.erase(task);
        journal_.append_at_once(FolderPlaced{task, false});
    }
}

// Opening the run has moved these tasks' folders, and admitting its list has published them.
void Recorder::note_standing_placements() {
    for (const TaskNumber task : std::exchange(unplaced_, {}))
        journal_.append_at_once(FolderPlaced{task});
}

void Recorder::settle_files() {
    journal_.catch_up();
    publisher_.wait_for_files();
}

void Recorder::admit(NumberedJob& job) {
    const auto journal = [this](const Entry& entry) {
        journal_.append(entry);
        if (journal_.backlog() > most_journal_backlog / 8) journal_.catch_up();
    };
    if (!job.table()) catalogue_.admit(job, journal);
    const std::uint64_t blocked = job.table() ? admit_table(job, journal) : 0;
    note_standing_placements();
    reused_ += job.reused;
    if (const auto warning = values_.admit(job, journal)) say("warning: " + *warning);
    if (const auto remark = catalogue_.take_remark();
        remark && !std::exchange(told_of_history_, true))
        say("warning: " + *remark);
    if (job.step() == StepId{}) {
        say(fmt::format("read {}; the run is in {}", counted(job.count(), "task"),
                        printable(run_.name, 4096)));
    }
    // A program that calls map in a loop is told once, when it has caught up.
    if (!told_reused_ && session_ > 1 && !job.answered()) {
        told_reused_ = true;
        const std::uint64_t to_run =
            job.count() - job.reused - job.failed() - job.cancelled - blocked;
        say(fmt::format("resuming: skipped {} with a result, {}{} to run", counted(reused_, "task"),
                        job.is_streamed() ? "at least " : "", to_run));
    }
    if (job.failed() > 0) {
        say(fmt::format("{} failed earlier in this job, and will not run again",
                        counted(job.failed(), "task")));
    }
    if (job.cancelled > 0) {
        say(fmt::format("{} cancelled, and will not run without `gruppetto redo`",
                        counted(job.cancelled, "task is", "tasks are")));
    }
}

void Recorder::admit_again(NumberedJob& job, const History& present, const Options& options) {
    Catalogue catalogue(present, run_.folder.path(), options, true, catalogue_.earlier());
    const Revision revision = catalogue.revise(job, Catalogue::Purpose::reload);
    catalogue.admit(job, revision, [](const Entry&) {});
    unplaced_ = present.placements().unplaced();
    publish_standing_results(job, revision);
    note_standing_placements();
}

}  // namespace gruppetto
