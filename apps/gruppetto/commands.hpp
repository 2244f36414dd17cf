// A list of commands on its way to a run: checked as a whole, and fitted to the run's plan.
// Failures are UsageError.
#pragma once

#include "attribute_options.hpp"
#include "master/jobs/catalogue.hpp"
#include "master/jobs/held_tasks.hpp"

namespace gruppetto {

struct NamedTasks {
    TaskList tasks;
    TaskNumber seen = 0;  // the last task that the run had when they were read
};

// What `words` name: a run's tasks; or else a task file or a template, and on a resume also the
// tasks that have been added to the run.
NamedTasks tasks_named(const Arguments& words, const CommandOptions& commands,
                       const Options& options);
// The two parts of the second case. An open run needs no words.
TaskList read_own_tasks(const Arguments& words, const CommandOptions& commands);
NamedTasks with_added_tasks(TaskList tasks, const Options& options);

// Takes the list's attributes. Null if it has none, unless the run is open.
std::shared_ptr<TaskTable> table_of(TaskList& tasks, const Options& options, bool is_open = false);
// `options` are those that the user gave, from which `plan` was made. `table` is that of `tasks`,
// and may be null.
void fit_plan(Plan& plan, const Options& options, const CommandOptions& commands,
              const TaskTable* table, const TaskList& tasks);

// What a session would find that started now, with that plan. It changes nothing.
class Preview {
public:
    Preview(const Plan& plan, Submission submission);

    const NumberedJob& job() const { return job_; }
    const Revision& revision() const { return revision_; }
    // For a task that would run, and could not publish.
    void check_publish_paths() const;

private:
    const Plan& plan_;
    std::unique_ptr<StoredRun> run_;
    History no_past_{std::string_view(), 0};
    NumberedJob job_;
    Catalogue catalogue_;
    Revision revision_;
};

// Refuses a shape that the nodes of a bare start could not hold, as far as that is known before.
void check_shapes_before_launch(const Plan& plan);

}  // namespace gruppetto
