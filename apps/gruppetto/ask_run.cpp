#include "ask_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "master/jobs/amendment.hpp"
#include "master/jobs/waiting_requests.hpp"
#include "node/own_additions.hpp"
#include "record/hdf5/mending.hpp"
#include "submitted_job.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

// A job that is to overwrite the run would wipe out a request, so that is done now.
bool awaits_overwriting(const RunFolder& folder) {
    const std::optional<JobTasks> job = read_job_tasks(folder);
    if (!job || !job->overwrites) return false;
    for (const SubmittedJob& queued : SubmittedJob::all_of(folder)) try {
            const auto status = queued.ask(folder);
            if (status && !status->has_ended()) return true;
        } catch (const std::runtime_error& error) {
            throw UsageError(fmt::format(
                "job {} is to overwrite {}, and Slurm does not say whether it is still queued: {}",
                queued.id, printable(folder.path().string(), 4096), printable(error.what())));
        }
    return false;
}

// So that a refusal leaves a run without a master untouched. Requests that are waiting may change
// what is valid, and then only the one who serves them can tell.
void check_alone(const RunFolder& folder, const Request& request, int own_files) {
    std::error_code absent;
    for (const auto& file : fs::directory_iterator(folder.requests(), absent)) {
        if (names_request(file.path().filename().string()) && --own_files < 0) return;
    }
    if (fs::exists(folder.job_tasks(), absent)) return;
    const TaskIndex index(folder);
    Amender(index).amend(request);
}

// False if another process holds the run.
bool serve_here(const RunFolder& folder) {
    struct IsHeld {};
    const bool had_record = fs::exists(folder.record());
    bool is_overwritten = false;
    try {
        WritableRun run = open_for_writing(
            folder.path(),
            [&](const History&) {
                is_overwritten = awaits_overwriting(folder);
                return is_overwritten ? IfOccupied::overwrite : IfOccupied::resume;
            },
            [](const History&) {}, [] { throw IsHeld{}; }, Tenure::brief);
        serve_waiting_requests(run);
    } catch (const IsHeld&) {
        return false;
    }
    if (had_record && !is_overwritten) open_and_mend(folder.path());
    return true;
}

Answer unless_refused(Answer answer) {
    if (!answer.refusal.empty()) throw UsageError(answer.refusal);
    return answer;
}

void refuse_for_queued_program(const RunFolder& folder) {
    const std::optional<JobTasks> job = read_job_tasks(folder);
    require_commands(job && job->is_program, folder);
}

}  // namespace

const char* file_for_own_additions(const RunFolder& folder) {
    const char* const run = std::getenv(run_variable);
    std::error_code differs;
    return run != nullptr && fs::equivalent(run, folder.path(), differs)
               ? std::getenv(additions_variable)
               : nullptr;
}

void require_run(const RunFolder& folder) {
    std::error_code absent;
    if (!fs::exists(folder.journal(), absent) && !fs::exists(folder.batch_script(), absent))
        throw UsageError(printable(folder.path().string(), 4096) + " holds no run");
}

std::optional<Answer> ask_run(const RunFolder& folder, const Request& request) {
    constexpr Seconds between_judgements = 0.3;
    constexpr Seconds time_to_tell = 10;
    const std::string name = printable(folder.path().string(), 4096);
    if (std::holds_alternative<AddTasks>(request)) refuse_for_queued_program(folder);
    if (!Fd(open(folder.journal().c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666)))
        throw UsageError(fmt::format("cannot write the run to {}: {}", name, errno_text(errno)));
    if (!is_claimed(folder)) check_alone(folder, request, 0);

    const PostedRequest posted(folder, request);
    const Seconds start = steady_now();
    bool has_told = false;
    for (Seconds judge_at = start + between_judgements;;) {
        if (auto answer = posted.take_answer()) return unless_refused(std::move(*answer));
        const Seconds now = steady_now();
        if (now >= judge_at || !is_claimed(folder)) {
            const WriterState master = writer_of(folder);
            judge_at = steady_now() + std::max(between_judgements, (now - start) / 8);
            try {
                if (master == WriterState::stopped) {
                    check_alone(folder, request, 1);
                    break;
                }
                if ((master == WriterState::none ||
                     (master == WriterState::silent && has_surely_ended(folder))) &&
                    serve_here(folder))
                    continue;
            } catch (const UsageError&) {
                posted.withdraw();
                throw;
            }
        }
        if (now > start + time_to_tell && !std::exchange(has_told, true))
            say(fmt::format("waiting for the master of {}; the request stands if you stop this",
                            name));
        sleep_for(std::clamp((now - start) / 8, 0.0003, 0.1));
    }
    posted.make_durable();
    say(fmt::format("the master of {} is suspended; the request is kept until it goes on", name));
    return std::nullopt;
}

std::string at_next_start(const RunFolder& folder) {
    if (const auto job = live_job_of(folder)) return "in job " + *job;
    if (TaskIndex(folder).has_kernels()) return "at the next resume";
    return fmt::format("at the next `gruppetto run {0}` or `gruppetto submit {0}`",
                       path_as_typed(folder.path().string()));
}

}  // namespace gruppetto
