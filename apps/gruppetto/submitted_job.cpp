#include "submitted_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "record/run_claim.hpp"
#include "record/stored_run.hpp"

namespace gruppetto {

std::optional<SubmittedJob> SubmittedJob::parse(std::string_view parsable_output) {
    std::optional<SubmittedJob> job;
    for (const std::string_view text : split(parsable_output, '\n')) {
        const auto parts = split(trim(text), ';');
        if (parts.empty() || parts.size() > 2 || !parse_count(parts[0])) continue;
        job = {std::string(parts[0]), std::string(parts.size() == 2 ? parts[1] : "")};
    }
    return job;
}

std::vector<SubmittedJob> SubmittedJob::all_of(const RunFolder& folder) {
    std::vector<SubmittedJob> jobs;
    const std::string list = try_read_file(folder.job_id()).value_or("");
    for (const std::string_view line : split(list, '\n')) {
        if (auto job = parse(line)) jobs.push_back(std::move(*job));
    }
    return jobs;
}

std::optional<SubmittedJob> SubmittedJob::of(const RunFolder& folder) {
    const std::vector<SubmittedJob> jobs = all_of(folder);
    if (jobs.empty()) return std::nullopt;
    SubmittedJob best = jobs.back();
    try {
        for (const SubmittedJob& job : jobs.size() > 1 ? jobs : std::vector<SubmittedJob>{}) {
            const auto status = job.ask(folder);
            if (status && (*status)["JobState"] == "RUNNING") return job;
            if (status && !status->has_ended()) best = job;
        }
    } catch (const std::runtime_error&) {
        return best;  // the caller asks about it, and meets the same trouble
    }
    return best;
}

std::string SubmittedJob::line() const {
    return fmt::format("{}{}{}\n", id, cluster.empty() ? "" : ";", cluster);
}

std::optional<JobStatus> SubmittedJob::ask(const RunFolder& folder) const {
    try {
        JobStatus status = JobStatus::ask(id, cluster);
        // A site's wrapper may queue a copy of the script, so the job
        // counts as foreign only if its script is in another run's folder.
        const std::filesystem::path script = status["Command"];
        std::error_code absent;
        if (std::filesystem::exists(RunFolder(script.parent_path()).job_id(), absent) &&
            script.has_parent_path() &&
            !std::filesystem::equivalent(script.parent_path(), folder.path(), absent)) {
            return std::nullopt;
        }
        return status;
    } catch (const UnknownJob&) {
        return std::nullopt;
    }
}

bool SubmittedJob::ran_last_session(const History& history) const {
    return !history.sessions().empty() && history.sessions().back().slurm_job == id;
}

std::optional<std::string> live_job_of(const RunFolder& folder) try {
    for (const SubmittedJob& job : SubmittedJob::all_of(folder)) {
        const auto status = job.ask(folder);
        if (status && !status->has_ended()) return job.id;
    }
    return std::nullopt;
} catch (const std::runtime_error&) {
    return std::nullopt;  // a master that is at work still keeps others out
}

void refuse_folder_in_use(const RunFolder& folder) {
    const std::string name = printable(folder.path().string(), 4096);
    const auto job = SubmittedJob::of(folder);
    std::optional<JobStatus> status;
    try {
        if (job) status = job->ask(folder);
    } catch (const std::runtime_error& error) {
        say(fmt::format("warning: cannot tell whether job {} is still queued for {}: {}", job->id,
                        name, printable(error.what())));
    }
    if (status && !status->has_ended()) {
        throw UsageError(fmt::format(
            "--out {} is in use by job {}, which is {}; wait for its end, or `scancel {}{}` first",
            name, job->id, (*status)["JobState"],
            job->cluster.empty() ? "" : "--clusters=" + printable(job->cluster) + " ", job->id));
    }
    if (writer_of(folder) > WriterState::silent)
        throw UsageError(fmt::format("--out {} is in use by another master", name));
}

}  // namespace gruppetto
