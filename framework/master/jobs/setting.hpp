#pragma once

#include "master/jobs/numbered_job.hpp"
#include "model/command_setting.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

// For a task of a job that has a table. It is as if all its ranks were on one node; what depends on
// the nodes that it gets is left out.
CommandSetting setting_of(const NumberedJob& job, TaskNumber task, const Plan& plan,
                          const RunFolder& run, std::uint32_t session);

}  // namespace gruppetto
