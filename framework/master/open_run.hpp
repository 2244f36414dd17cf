// Whether a session may start in, replace or resume what --out holds.
#pragma once

#include "master/jobs/plan.hpp"
#include "record/run_writer.hpp"

namespace gruppetto {

struct CampaignIsOver {};

bool goes_on_with_campaign(const Plan& plan, const History& past);

// Slurm has started the same job again, or another of the same campaign,
// and no person has asked for anything new.
bool is_requeued(const Plan& plan, const History& past);
// Throws UsageError, or CampaignIsOver if another job has brought the run to its end.
WritableRun open_run(const Plan& plan);

}  // namespace gruppetto
