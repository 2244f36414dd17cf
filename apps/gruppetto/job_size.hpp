#pragma once

#include "launch/command_line.hpp"
#include "master/jobs/plan.hpp"

namespace gruppetto {

// The options for sbatch that size the job for the run's workers, or for the shapes of its tasks if
// it has a `table` with any. They leave alone what the user's options say.
Arguments size_options(const Options& options, const TaskTable* table, const Arguments& users);

// Such a job may be larger than -n. Returns the -n that fills it; 0 if the user's can stand.
std::uint64_t workers_for_shapes(const Options& options, const TaskTable* table,
                                 const Arguments& users);

// As `sinfo` lists them, with any number of GPUs. Empty if it does not answer.
std::vector<Capacity> nodes_of_cluster();

// Matches by prefix, because sbatch accepts abbreviated names, and a value in the same word.
bool has_option(const Arguments& words, std::initializer_list<std::string_view> prefixes);

}  // namespace gruppetto
