// A Slurm job that `gruppetto submit` has queued for a run. RUN/job.id names the latest, a line
// each.
#pragma once

#include <vector>

#include "probes/slurm_job.hpp"
#include "record/history.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

struct SubmittedJob {
    std::string id;
    std::string cluster;  // empty for the local one

    // From the last line that reads ID or ID;CLUSTER, as a site may print a banner around it.
    static std::optional<SubmittedJob> parse(std::string_view parsable_output);
    static std::vector<SubmittedJob> all_of(const RunFolder& folder);
    // The one that tells most about the run: one that runs, or else one that is queued.
    static std::optional<SubmittedJob> of(const RunFolder& folder);
    std::string line() const;

    // None once Slurm has forgotten the job, or if it is another folder's, as after a copy.
    // Throws std::runtime_error if Slurm does not answer.
    std::optional<JobStatus> ask(const RunFolder& folder) const;
    bool ran_last_session(const History& history) const;
};

// The id of a job of the run that is queued or running, if Slurm knows one.
std::optional<std::string> live_job_of(const RunFolder& folder);
// Throws UsageError if a master is at work in the folder, or a job is queued for it.
void refuse_folder_in_use(const RunFolder& folder);

}  // namespace gruppetto
