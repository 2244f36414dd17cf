#include "launch/campaign_job.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/program.hpp"
#include "base/replace_file.hpp"
#include "base/text.hpp"
#include "launch/node_orders.hpp"
#include "launch/requeue.hpp"
#include "record/hdf5/mending.hpp"
#include "record/run_claim.hpp"
#include "record/snapshot.hpp"
#include "record/stored_run.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view resting_note = "resting\n";
constexpr std::uint64_t most_failures_in_a_row = 3;

std::vector<std::string> jobs_of(const RunFolder& folder) {
    std::vector<std::string> jobs;
    const std::string list = try_read_file(folder.job_id()).value_or("");
    for (const std::string_view line : split(list, '\n')) {
        if (const std::string_view id = split_once(line, ';').first; parse_count(id))
            jobs.emplace_back(id);
    }
    return jobs;
}

// False if it cannot be kept.
bool keep_note(const std::filesystem::path& file, std::string_view text) try {
    std::filesystem::create_directories(file.parent_path());
    replace_file(file, file.string() + ".part", {text});
    return true;
} catch (const std::system_error& error) {
    say(error.what());
    return false;
}

std::optional<std::uint64_t> number_in_note(const std::filesystem::path& file) {
    return parse_count(trim(try_read_file(file).value_or("")));
}

bool is_resting(const RunFolder& folder, const std::string& job) {
    return try_read_file(folder.job_notes() / job) == resting_note;
}

bool do_tasks_wait(const Snapshot& run) {
    const auto takes_tasks = [](const WorkerSnapshot& worker) {
        return worker.activity == "busy" || worker.activity == "idle" ||
               worker.activity == "starting";
    };
    const auto workers =
        static_cast<std::uint64_t>(std::ranges::count_if(run.workers, takes_tasks));
    return run.unfinished() > workers;
}

}  // namespace

std::optional<int> exit_code_of_campaign(const RunFolder& folder) {
    const auto code = number_in_note(folder.job_notes() / "exit");
    return code ? std::optional(static_cast<int>(*code)) : std::nullopt;
}

CampaignJob::CampaignJob(RunFolder folder, Environment environment)
    : folder_(std::move(folder)),
      environment_(std::move(environment)),
      job_(value_in(environment_, "SLURM_JOB_ID").value_or("0")) {
    std::error_code gone;
    if (is_resting(folder_, job_)) std::filesystem::remove(own_note(), gone);
}

void CampaignJob::mind_others() {
    constexpr Seconds period = 2;
    if (steady_now() < next_look_) return;
    next_look_ = steady_now() + period;
    if (const auto run = read_snapshot(folder_); run && do_tasks_wait(*run)) wake_resting_jobs();
}

void CampaignJob::wake_resting_jobs() const {
    for (const std::string& job : jobs_of(folder_)) {
        if (job == job_ || !is_resting(folder_, job)) continue;
        const auto status = JobStatus::try_to_ask(job);
        // One that is still on its way to the queue is woken next time.
        if (!status || ((*status)["JobState"] != "PENDING" && !status->has_ended())) continue;
        if (!status->has_ended()) {
            const bool is_held = (*status)["Priority"] == "0";
            if (is_held || !ask_program({"scontrol", "update", "JobId=" + job,
                                         "Dependency=", "StartTime=now+2"})
                                .succeeded)
                continue;
            say(fmt::format("job {} is needed again, and is back in the queue", job));
        }
        std::error_code gone;
        std::filesystem::remove(folder_.job_notes() / job, gone);
    }
}

bool CampaignJob::ran_last_session() const {
    const StoredRun run(folder_);
    return !run.history().sessions().empty() && run.history().sessions().back().slurm_job == job_;
}

// Jobs that run end by themselves. Only the last master's knows the `code`.
void CampaignJob::end_campaign(std::optional<int> code) const {
    if (code) keep_note(folder_.job_notes() / "exit", fmt::format("{}\n", *code));
    for (const std::string& job : jobs_of(folder_)) {
        const auto status = job == job_ ? std::nullopt : JobStatus::try_to_ask(job);
        if (!status || status->has_ended() || (*status)["JobState"] == "RUNNING") continue;
        // One that is completing has most likely ended by itself, but may be on its way back to
        // the queue.
        if (ask_program({"scancel", job}).succeeded && (*status)["JobState"] != "COMPLETING")
            say(fmt::format("job {} is no longer needed, and is cancelled", job));
    }
}

// It waits for the end of the master's job, so that it comes back even if that is killed outright.
// The shell outlives the signal that follows a requeue.
void CampaignJob::rest() const {
    if (!keep_note(own_note(), resting_note)) return;
    say(fmt::format("job {} has nothing to do, and waits in the queue until it has", job_));
    constexpr const char* script = R"(trap '' TERM; scontrol requeuehold "$0" || exit
scontrol update JobId="$0" Dependency="afterany:$1"
scontrol update JobId="$0" StartTime=now+2; scontrol release "$0")";
    const ProgramAnswer answer =
        ask_program({"sh", "-c", script, job_, slurm_job_of_writer(folder_)});
    if (!answer.succeeded) say(fmt::format("cannot requeue job {}: {}", job_, trim(answer.err)));
}

void CampaignJob::try_again() const {
    const std::uint64_t failures = number_in_note(own_note()).value_or(0) + 1;
    if (!keep_note(own_note(), fmt::format("{}\n", failures))) return;
    if (failures >= most_failures_in_a_row)
        return say(fmt::format("job {} has failed {} times in a row, and is not requeued", job_,
                               failures));
    requeue_if_worthwhile({RunEnd::Cause::workers_lost, true, true}, environment_);
}

int CampaignJob::conclude(const ExitStatus& master, int nodes, bool was_signalled) {
    if (master.was_master && master.ended && !master.end.hands_over) {
        end_campaign(master.code);
        return master.code;
    }
    const bool has_stood_by = master.ended && !master.was_master;
    if (exit_code_of_campaign(folder_)) return exit_code::success;
    if (has_stood_by && (master.code == exit_code::success || nodes == node_exit::run_has_ended)) {
        // The program may have died after it had closed the run.
        const bool died_last = has_master_died_ && ran_last_session();
        // Or between the journal's last entry and run.h5.
        if (died_last || master.code == exit_code::success) open_and_mend(folder_.path());
        end_campaign(died_last ? std::optional(exit_code::internal) : std::nullopt);
        return died_last ? exit_code::internal : exit_code::success;
    }
    if (master.was_master) wake_resting_jobs();
    if (has_stood_by && master.code == exit_code::usage) return exit_code::usage;
    if (has_stood_by && nodes == node_exit::idle && !was_signalled) {
        rest();
        return exit_code::success;
    }

    const bool have_left = nodes == node_exit::left || nodes == node_exit::left_without_progress;
    const bool has_failed = master.code != exit_code::resumable || !master.ended ||
                            master.end.cause == RunEnd::Cause::workers_lost || !have_left;
    if (has_failed && !was_signalled) {
        try_again();
        return nodes == node_exit::refused ? exit_code::usage : exit_code::internal;
    }
    std::error_code absent;
    std::filesystem::remove(own_note(), absent);
    // A signal may have killed them before they could say.
    const bool made_progress =
        master.end.made_progress || nodes == node_exit::left || (was_signalled && !have_left);
    requeue_if_worthwhile(
        {was_signalled ? RunEnd::Cause::signal : RunEnd::Cause::out_of_time, made_progress, true},
        environment_);
    return exit_code::resumable;
}

}  // namespace gruppetto
