// The commands that a run holds, as a list again, and the way from a list to a job.
#pragma once

#include "master/jobs/plan.hpp"
#include "model/task_set.hpp"
#include "record/history.hpp"

namespace gruppetto {

// Of the `superseded`, those without a name are left out. The others may be some task's parents.
TaskList held_tasks(const History& history, const TaskSet& superseded = {});
// Those of them that `gruppetto add` has given the run, and whose numbers are above `after`.
TaskList added_tasks(const History& history, TaskNumber after = 0);
// The tasks of `list`, and then those of `more`. Where both have a name, `takes_place` says that
// the task of `more` replaces the other; else the first stays, and the second is left out.
TaskList merged(const TaskList& list, const TaskList& more, bool takes_place);
// The names that both lists have, for commands that differ.
std::vector<std::string> names_with_other_commands(const TaskList& list, const TaskList& more);
// Gives every task those attributes, in place of its own values for them.
void override_attributes(TaskList& tasks, const Attributes& attributes);

Submission submission_of(TaskList tasks, std::shared_ptr<const TaskTable> table);
// With a table, even if no task has attributes. Throws UsageError.
Submission submission_with_table(TaskList tasks, const Terms& defaults, StepNames steps = {});

}  // namespace gruppetto
