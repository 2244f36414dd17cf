// What a run's folder holds for those who go on with it: its commands, its directory, and the
// options that it last had. Failures are UsageError.
#pragma once

#include <memory>

#include "launch/command_line.hpp"
#include "record/declarations.hpp"
#include "record/stored_run.hpp"
#include "tasks/task_list.hpp"

namespace gruppetto {

// Whether `run` or `submit` was given a run, in place of a task file.
bool names_run(const Arguments& words);
// Null if the folder has no journal, or an empty one.
std::unique_ptr<StoredRun> open_if_begun(const RunFolder& folder);
// The task that a name or a number stands for.
TaskNumber task_meant_by(std::string_view word, const RunFolder& folder, const History& history,
                         const Declarations& declared);

// Where its commands last ran, or where that is now that the project has moved; else the current
// directory.
std::filesystem::path last_workdir(const History& history, const RunFolder& folder);

// Of the uses in CommandLine::given(), those that a run remembers, as shell words.
std::string flags_to_remember(const std::vector<Arguments>& given);
// What to put before the arguments of `run RUN` or `submit RUN`, which has been `given` those.
Arguments arguments_to_go_on(const std::string& run, const std::vector<Arguments>& given);

}  // namespace gruppetto
