// One job of `gruppetto submit --jobs`. No process on the login node minds these jobs, so each
// decides at its end whether it is needed again, and the master's job looks after the others.
//
// RUN/jobs/ has a note for each job that rests or has failed, and the run's exit code at its end.
#pragma once

#include <optional>

#include "launch/supervisor_link.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

// None until the campaign is over.
std::optional<int> exit_code_of_campaign(const RunFolder& folder);

class CampaignJob {
public:
    CampaignJob(RunFolder folder, Environment environment);

    // Due often, while this job has the master. It calls resting jobs back once tasks wait.
    void mind_others();
    void note_death_of_master() { has_master_died_ = true; }
    // `master` is the last word of this job's master, and `nodes` one of node_exit. It may
    // requeue the job, and returns its exit code.
    int conclude(const ExitStatus& master, int nodes, bool was_signalled);

private:
    void end_campaign(std::optional<int> code) const;
    bool ran_last_session() const;
    void wake_resting_jobs() const;
    void rest() const;
    void try_again() const;
    std::filesystem::path own_note() const { return folder_.job_notes() / job_; }

    RunFolder folder_;
    Environment environment_;
    std::string job_;
    Seconds next_look_ = 0;
    bool has_master_died_ = false;
};

}  // namespace gruppetto
