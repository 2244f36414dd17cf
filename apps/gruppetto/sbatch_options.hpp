// What `gruppetto submit` asks of sbatch, beside the user's own --sbatch arguments.
#pragma once

#include <gruppetto/options.hpp>
#include <optional>

#include "base/process.hpp"
#include "launch/command_line.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {

// Throws UsageError for what would not make one job that runs the script.
void check_sbatch_options(const Arguments& users, const Environment& environment);

// What to type instead of one of sbatch's usual options that was given to `submit` itself. `next`
// is the word after it.
std::optional<std::string> advice_on_sbatch_option(std::string_view word, std::string_view next);

// Gruppetto's options and then the user's, which override them. `options.out` is absolute.
// `table` is null unless the tasks have attributes.
Arguments sbatch_options(const Options& options, const TaskTable* table, const Arguments& users);

// The environment for sbatch, without the variables of a job or a task that submits, which would
// mislead the new job.
Environment sbatch_environment(Environment environment);

}  // namespace gruppetto
