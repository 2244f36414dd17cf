#include "run_outcome.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "held_run.hpp"
#include "launch/campaign_job.hpp"
#include "record/hdf5/mending.hpp"
#include "record/run_claim.hpp"
#include "submitted_job.hpp"

namespace gruppetto {
namespace {

using LastStatus = std::optional<JobStatus>;  // none once Slurm has forgotten the job

// The exit code of the job's script. None where Slurm reports its own verdict instead: if it cut
// the job short, or if any one process ran out of memory.
std::optional<int> exit_code_by_slurm(const LastStatus& status) {
    if (!status || ((*status)["JobState"] != "COMPLETED" && (*status)["JobState"] != "FAILED"))
        return std::nullopt;
    const std::string code = (*status)["ExitCode"];  // the status, a colon, the signal
    const auto number = code.ends_with(":0") ? parse_count(split(code, ':')[0]) : std::nullopt;
    return static_cast<int>(number.value_or(exit_code::internal));
}

int exit_code_by_journal(const History& history) {
    bool complete = false;
    history.replay_only<SessionEnded>([&](const SessionEnded& end) { complete = end.complete; });
    if (!history.ended() || !complete || history.count(TaskStatus::unfinished) > 0)
        return exit_code::resumable;
    return history.count(TaskStatus::failed) + history.count(TaskStatus::cancelled) +
                       history.refused_additions().size() >
                   0
               ? exit_code::tasks_failed
               : exit_code::success;
}

// A job that waits in the queue of a campaign that is over will do no more.
bool may_still_work(const LastStatus& status, const RunFolder& folder) {
    if (!status || status->has_ended()) return false;
    return (*status)["JobState"] != "PENDING" || !exit_code_of_campaign(folder);
}

// It asks ever less often, to spare Slurm's controller, and tolerates the controller's restarts.
// A job that ends may have woken another, so all have to be seen at rest twice in a row.
std::vector<LastStatus> await_jobs(const std::vector<SubmittedJob>& jobs, const RunFolder& folder) {
    constexpr Seconds longest_outage = 600;
    const Seconds start = steady_now();
    std::size_t quiet_rounds = 0;
    for (Seconds last_answer = start;;) {
        try {
            std::vector<LastStatus> statuses;
            bool any_works = false;
            for (const SubmittedJob& job : jobs)
                any_works =
                    any_works || may_still_work(statuses.emplace_back(job.ask(folder)), folder);
            quiet_rounds = any_works ? 0 : quiet_rounds + 1;
            if (quiet_rounds >= std::min<std::size_t>(jobs.size(), 2)) return statuses;
            last_answer = steady_now();
        } catch (const std::runtime_error&) {
            if (steady_now() - last_answer > longest_outage) throw;
        }
        if (quiet_rounds == 0) sleep_for(std::clamp((steady_now() - start) / 30, 0.5, 30.0));
    }
}

void await_master(const RunFolder& folder) {
    const Seconds start = steady_now();
    while (writer_of(folder) > WriterState::silent)
        sleep_for(std::clamp((steady_now() - start) / 30, 0.05, 5.0));
}

int exit_code_of_job(const SubmittedJob& job, const LastStatus& status, const RunFolder& folder) {
    say(fmt::format("job {} has ended{}; its output is in {}", job.id,
                    status ? " as " + (*status)["JobState"] : "",
                    printable(folder.batch_log().string(), 4096)));
    if (const auto code = exit_code_by_slurm(status)) return *code;
    if (const auto run = open_if_begun(folder); run && job.ran_last_session(run->history()))
        return exit_code_by_journal(run->history());
    if (status) return exit_code::resumable;
    say("it never began the run, and Slurm no longer knows why");
    return exit_code::internal;
}

int exit_code_of_jobs(const std::vector<LastStatus>& statuses, const RunFolder& folder) {
    say(fmt::format("the run's jobs have ended; their output is in {}",
                    printable(folder.batch_log().string(), 4096)));
    // A master that hands over leaves run.h5 to the next, which may never have come.
    const auto run = open_if_begun(folder) ? open_and_mend(folder.path()) : nullptr;
    if (const auto code = exit_code_of_campaign(folder)) return *code;
    for (const int failure : {exit_code::usage, exit_code::internal}) {
        const auto has_failed = [&](const LastStatus& status) {
            return exit_code_by_slurm(status) == failure;
        };
        if (std::ranges::all_of(statuses, has_failed)) return failure;
    }
    const bool is_campaigns = run && !run->history().sessions().empty() &&
                              !run->history().sessions().back().campaign.empty();
    return is_campaigns ? exit_code_by_journal(run->history()) : exit_code::resumable;
}

// Whether the run has been resumed by hand since the jobs were queued.
bool has_gone_on_without(const std::vector<SubmittedJob>& jobs, const RunFolder& folder) {
    const auto run = open_if_begun(folder);
    if (!run || run->history().sessions().empty()) return false;
    const auto ran_last = [&](const SubmittedJob& job) {
        return job.ran_last_session(run->history());
    };
    return std::ranges::none_of(jobs, ran_last) &&
           std::filesystem::last_write_time(folder.journal()) >
               std::filesystem::last_write_time(folder.job_id());
}

}  // namespace

int wait_for_run(const RunFolder& folder) {
    const std::vector<SubmittedJob> jobs = SubmittedJob::all_of(folder);
    if (jobs.empty() && !std::filesystem::exists(folder.journal()))
        throw UsageError(printable(folder.path().string(), 4096) + " holds no run");
    const bool can_ask = !jobs.empty() && !find_program("scontrol", current_environment()).empty();
    const std::vector<LastStatus> statuses =
        can_ask ? await_jobs(jobs, folder) : std::vector<LastStatus>(jobs.size());
    await_master(folder);
    if (jobs.empty() || has_gone_on_without(jobs, folder)) {
        const auto run = open_if_begun(folder);
        return run ? exit_code_by_journal(run->history()) : exit_code::resumable;
    }
    return jobs.size() == 1 && !std::filesystem::exists(folder.job_notes())
               ? exit_code_of_job(jobs[0], statuses[0], folder)
               : exit_code_of_jobs(statuses, folder);
}

}  // namespace gruppetto
