#include "launch/requeue.hpp"

#include <fmt/format.h>

#include "base/program.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// A SIGTERM this close to the limit is the warning that `sbatch --signal` asked for.
constexpr Seconds longest_warning = 600;

}  // namespace

// Cancelling, preempting and the time limit all arrive as SIGTERM, so Slurm is asked which it was.
// It is asked after a drain too: requeueing a job that was cancelled meanwhile would revive it.
RequeueVerdict judge_requeue(const RunEnd& end, const Allocation& allocation,
                             const JobStatus& job) {
    using Cause = RunEnd::Cause;
    const std::string state = job["JobState"];
    if (parse_count(job["Restarts"]).value_or(0) > allocation.restarts || state == "PENDING") {
        return {false, "Slurm has requeued the job, and the run goes on when it starts again"};
    }
    const auto refuse = [](std::string_view why) {
        return RequeueVerdict{false, fmt::format("the job is not requeued: {}", why)};
    };
    if (job["BatchFlag"] == "0") return refuse("it is no batch job");
    if (end.cause == Cause::cannot_write) return refuse("the run cannot be written");
    if (end.cause == Cause::task_failed) return refuse("a task failed under --fail-fast");

    const bool preempted =
        state == "PREEMPTED" || (!job["PreemptTime"].empty() && job["PreemptTime"] != "None");
    const Seconds left = parse_slurm_time(job["TimeLimit"]).value_or(never) -
                         parse_slurm_time(job["RunTime"]).value_or(0);
    const bool timed_out = state == "TIMEOUT" || job["Reason"] == "TimeLimit";
    if (!preempted && !timed_out) {
        if (state != "RUNNING") return refuse("it was cancelled");
        if (end.cause == Cause::signal && left > longest_warning)
            return refuse("it was told to stop");
    }
    if (!end.made_progress) {
        return refuse("this allocation made no progress; a longer time limit may help");
    }
    return {true, preempted ? "the job was preempted, and is requeued to go on"
                            : "the job is requeued to go on"};
}

void requeue_if_worthwhile(const RunEnd& end, const Environment& environment) {
    const auto allocation = Allocation::of(environment);
    if (!end.wants_requeue || end.cause == RunEnd::Cause::finished || !allocation) return;
    try {
        const RequeueVerdict verdict =
            judge_requeue(end, *allocation, JobStatus::ask(allocation->job));
        say(verdict.reason);
        if (!verdict.requeue) return;
        const std::string& job =
            allocation->array_element.empty() ? allocation->job : allocation->array_element;
        // Slurm holds the job back for two minutes, unless its start is set to a time after its
        // last process has ended. A start within the same second fails, as the job's credential is
        // still revoked. The shell outlives the signal that follows.
        const ProgramAnswer answer = ask_program(
            {"sh", "-c",
             R"(trap '' TERM; scontrol requeue "$0" && { scontrol update JobId="$0" StartTime="$1"; :; })",
             job, end.cause == RunEnd::Cause::signal ? "now+8" : "now+2"});
        if (!answer.succeeded) throw std::runtime_error(std::string(trim(answer.err)));
    } catch (const std::exception& error) {
        say(fmt::format("cannot requeue job {}: {}", allocation->job, error.what()));
    }
}

}  // namespace gruppetto
