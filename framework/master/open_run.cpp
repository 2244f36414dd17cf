#include "master/open_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "master/jobs/kernel_identity.hpp"
#include "master/jobs/waiting_requests.hpp"
#include "record/request_box.hpp"

namespace gruppetto {
namespace {

// Results of a program that has changed are never reused in silence.
void check_program(const Plan& plan, const History& past) {
    if (past.count(TaskStatus::succeeded) == 0) return;
    std::map<std::string, ProgramFile> before;
    for (const SessionStarted& session : past.sessions()) {
        if (session.kernels != plan.kernels) {
            throw UsageError(fmt::format("cannot resume: --out holds a run of {}",
                                         session.kernels ? "linked kernels" : "commands"));
        }
        for (const ProgramFile& file : session.program) before[file.name] = file;
    }
    std::vector<std::string> changed;
    for (const ProgramFile& file : plan.program) {
        const auto known = before.find(file.name);
        const bool differs =
            known == before.end() ? plan.kernels : !file.does_the_same_as(known->second);
        if (differs) changed.push_back(printable(file.name));
    }
    if (changed.empty()) return;
    const std::string what = fmt::format("{} {} changed since the run's results were made",
                                         join(changed, ", "), changed.size() == 1 ? "has" : "have");
    if (plan.kernels && !plan.options.force_resume) {
        throw UsageError(
            fmt::format("cannot resume: {}; in place of --resume{}, use --resume=force to keep "
                        "them, or --overwrite to start again",
                        what, where_options_go()));
    }
    say(fmt::format(
        "warning: {}; they are kept, and --overwrite in place of --resume{} would start again",
        what, where_options_go()));
    if (plan.kernels && has_nameless_kernel())
        say("a changed program cannot tell lambdas or namesakes apart, so their tasks run again");
}

void check_seed(const Plan& plan, const History& past) {
    if (past.sessions().empty()) return;
    const SessionStarted& last = past.sessions().back();
    if (plan.options.seed == (last.has_seed ? std::optional(last.seed) : std::nullopt)) return;
    throw UsageError(fmt::format(
        "cannot resume: the run was made {}; resume it so, or start again with --overwrite{}",
        last.has_seed ? fmt::format("with --seed {}", last.seed) : "without --seed",
        where_options_go()));
}

// A request has come while this job was queued, and so the run has been overwritten already.
bool has_been_begun_for(const Plan& plan) {
    const RunFolder folder(plan.options.out);
    if (!plan.allocation || std::filesystem::exists(folder.job_tasks())) return false;
    const std::string jobs = try_read_file(folder.job_id()).value_or("");
    return std::ranges::any_of(split(jobs, '\n'), [&](std::string_view line) {
        return split_once(line, ';').first == plan.allocation->job;
    });
}

}  // namespace

bool goes_on_with_campaign(const Plan& plan, const History& past) {
    return plan.campaign && !past.sessions().empty() &&
           past.sessions().back().campaign == plan.campaign->name;
}

bool is_requeued(const Plan& plan, const History& past) {
    if (goes_on_with_campaign(plan, past)) return true;
    if (!plan.allocation || past.sessions().empty()) return false;
    const SessionStarted& last = past.sessions().back();
    return last.slurm_job == plan.allocation->job &&
           last.slurm_restarts < plan.allocation->restarts;
}

WritableRun open_run(const Plan& plan) {
    const Options& options = plan.options;
    const auto if_occupied = [&](const History& past) {
        if (goes_on_with_campaign(plan, past) && !past.awaits_successor()) throw CampaignIsOver{};
        // A job that starts late must not replace what its campaign has done, whoever came after.
        const auto is_campaigns = [&](const SessionStarted& session) {
            return plan.campaign && session.campaign == plan.campaign->name;
        };
        if (std::ranges::any_of(past.sessions(), is_campaigns)) return IfOccupied::resume;
        if (options.resume || is_requeued(plan, past)) return IfOccupied::resume;
        if (past.sessions().empty() && has_been_begun_for(plan)) return IfOccupied::resume;
        if (options.overwrite) return IfOccupied::overwrite;
        // Tasks may be added to an open run as soon as its command has been given.
        return plan.is_open && past.sessions().empty() ? IfOccupied::resume : IfOccupied::refuse;
    };
    WritableRun run = open_for_writing(
        options.out, if_occupied,
        [&](const History& past) {
            check_seed(plan, past);
            check_program(plan, past);
        },
        plan.stand_by);
    serve_waiting_requests(run);
    return run;
}

}  // namespace gruppetto
