#include "task_output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/task_logs.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "held_run.hpp"
#include "record/hdf5/mending.hpp"
#include "record/request_box.hpp"
#include "record/run_claim.hpp"
#include "record/task_index.hpp"
#include "run_watch.hpp"
#include "task_status.hpp"

namespace gruppetto {
namespace {

// Without this, or for anyone but the run's owner, an old task's latest lines come a little later.
void have_latest_output_stored(const RunFolder& folder, TaskNumber task) try {
    constexpr Seconds patience = 1.5;
    const std::optional<Snapshot> live = read_snapshot(folder);
    if (!live || !is_claimed(folder)) return;
    const PostedRequest posted(folder, FetchOutput{task});
    for (const Seconds start = steady_now(); steady_now() < start + patience; sleep_for(0.005)) {
        if (posted.take_answer()) return;
    }
    posted.withdraw();
} catch (const std::runtime_error&) {
    return;
}

void tell_of_loss(const TaskLogs::Log& log) {
    if (log.bytes_not_kept > 0)
        say(fmt::format("the first {} of this log are not kept",
                        counted(log.bytes_not_kept, "byte")));
}

int conclude(const std::string& word, TaskStatus status, const std::string& remark = "") {
    if (status == TaskStatus::succeeded) return exit_code::success;
    say(fmt::format("task {} has no result: its status is {}{}", printable(word), name_of(status),
                    remark));
    return exit_code::tasks_failed;
}

// Prints each piece once. An attempt that goes on from a checkpoint begins with the pieces of the
// one before, so across a move the output just continues.
class Follower {
public:
    Follower(RunFolder folder, TaskNumber task, Stream stream)
        : folder_(std::move(folder)), logs_(task, stream) {}

    // Without `is_last`, bytes that cannot be read yet are left for later, as this host may see
    // the journal before them.
    bool print_news(bool is_last) {
        const MappedFile journal(folder_.journal());
        PageReleaser pages(journal.bytes());
        const auto take = [&](const Entry& entry, RecordPlace place) {
            pages.release_before(place.offset);
            logs_.take(entry);
        };
        const bool has_looked = read_to_ != 0;
        read_to_ = scan_journal(journal.bytes(), take, read_to_).sound_end;
        if (attempt_ != 0 && !print_attempt(is_last)) return false;
        const std::uint32_t next = logs_.most_telling();
        if (next == attempt_ || (attempt_ != 0 && logs_.all().at(attempt_).is_open && !is_last))
            return true;
        // Short attempts may have come and gone since the last look.
        for (const auto& [number, log] : logs_.all()) {
            const bool was_missed = has_looked && number > attempt_ && number < next &&
                                    !log.is_open && log.outcome != Outcome::cancelled;
            if (was_missed && !switch_to(number, is_last)) return false;
        }
        return switch_to(next, is_last);
    }

private:
    bool switch_to(std::uint32_t attempt, bool is_last) {
        if (std::exchange(attempt_, attempt) != 0) say(fmt::format("attempt {} follows", attempt));
        tell_of_loss(logs_.all().at(attempt));
        return print_attempt(is_last);
    }

    bool print_attempt(bool is_last) {
        const OutputFile file(folder_);
        std::vector<OutputExtent> fresh = logs_.all().at(attempt_).extents;
        std::erase_if(fresh,
                      [this](const auto& extent) { return printed_.contains(extent.offset); });
        for (const OutputExtent& extent : fresh) {
            if (!is_last && !file.has(extent)) return false;
            printed_.insert(extent.offset);
            if (!print_output(file, {extent})) return false;
        }
        return true;
    }

    RunFolder folder_;
    TaskLogs logs_;
    std::uint64_t read_to_ = 0;
    std::uint32_t attempt_ = 0;
    std::set<std::uint64_t> printed_;
};

}  // namespace

bool print_output(const OutputFile& file, const std::vector<OutputExtent>& extents) {
    bool whole = true;
    for (const OutputExtent& extent : extents) {
        std::string bytes;
        try {
            bytes = file.read(extent);
        } catch (const std::runtime_error& error) {
            say(error.what());
            whole = false;
        }
        write_all(STDOUT_FILENO, bytes, "standard output");
    }
    return whole;
}

int print_task_output(const RunFolder& folder, const std::string& word, Stream stream,
                      std::uint32_t attempt) {
    if (is_claimed(folder)) {
        const TaskIndex index(folder);
        if (const TaskNumber task = index.task_meant_by(word);
            index.status(task) == TaskStatus::unfinished)
            have_latest_output_stored(folder, task);
    }
    const auto run = open_and_mend(folder.path());
    const History& history = run->history();
    const TaskNumber task = task_meant_by(word, run->folder(), history, Declarations(history));
    TaskLogs logs(task, stream);
    history.replay_of<SessionStarted, AttemptEnded, OutputStored, TasksRequeued>(
        [&](const auto& entry) { logs.take(entry); });

    const std::uint32_t shown = attempt != 0 ? attempt : logs.most_telling();
    const auto log = logs.all().find(shown);
    if (log != logs.all().end()) {
        tell_of_loss(log->second);
        if (!print_output(run->output(), log->second.extents)) return exit_code::internal;
    }
    const TaskStatus status = history.status(task);
    if (attempt == 0) {
        const bool is_own_result = status == TaskStatus::failed || shown == 0;
        return conclude(word, status,
                        is_own_result ? "" : fmt::format("; this is attempt {}", shown));
    }
    const bool may_be_silent = attempt == history.begun_attempts(task) + 1 &&
                               state_of_task(run->folder(), word) == "running";
    if (attempt <= history.begun_attempts(task) || may_be_silent) return exit_code::success;
    throw UsageError(fmt::format("task {} has no attempt {}; it has had {}", printable(word),
                                 attempt, counted(history.begun_attempts(task), "attempt")));
}

int follow_task_output(const RunFolder& folder, const std::string& word, Stream stream) {
    constexpr Seconds period = 0.5;
    state_of_task(folder, word);
    RunWatch watch(folder);
    watch.await_start();
    if (!watch.await_tasks_of_job()) return conclude(word, TaskStatus::unfinished);
    TaskIndex index(folder);
    const TaskNumber task = index.task_meant_by(word);
    Follower follower(folder, task, stream);
    for (bool goes_on = true; goes_on && index.status(task) == TaskStatus::unfinished;
         index.catch_up()) {
        const Seconds next_round = steady_now() + period;
        if (!index.has_open_parent(task)) have_latest_output_stored(folder, task);
        follower.print_news(false);
        goes_on = watch.pause(period);
        sleep_for(std::max(next_round - steady_now(), 0.0));
    }
    return follower.print_news(true) ? conclude(word, index.status(task)) : exit_code::internal;
}

}  // namespace gruppetto
