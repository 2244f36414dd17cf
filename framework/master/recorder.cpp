#include "master/recorder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "master/open_run.hpp"
#include "probes/host.hpp"
#include "record/hdf5/hdf5_record.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_journal_backlog = 32U << 20U;
constexpr std::size_t most_unwritten_states = 64U << 20U;
constexpr int most_told_per_action = 20;

const std::shared_ptr<Receipt>& receipt_of(NumberedJob& job) {
    if (!job.receipt) job.receipt = std::make_shared<Receipt>();
    return job.receipt;
}

}  // namespace

Recorder::Recorder(const Plan& plan)
    : timeout_(plan.options.timeout),
      keep_order_(plan.options.keep_order),
      overwrote_(plan.options.overwrite),
      joblog_(JobLog::open(plan.options.joblog)),
      earlier_(plan.options.history.empty() ? std::nullopt
                                            : std::optional(EarlierRun(plan.options.history))),
      journal_limit_(plan.options.journal_limit),
      run_(open_run(plan)),
      session_(run_.past->history().last_session() + 1),
      clock_origin_(steady_now() - run_.past->history().last_time()),
      catalogue_(run_.past->history(), run_.folder.path(), plan.options,
                 is_requeued(plan, run_.past->history()), std::exchange(earlier_, {})),
      checkpoints_(*run_.past, session_),
      output_(run_.folder),
      journal_(run_) {
    const Options& options = plan.options;
    if (joblog_) joblog_->begin(session_ > 1);
    const Allocation allocation = plan.allocation.value_or(Allocation{});
    journal_.append(SessionStarted{
        session_, now(), read_clock(CLOCK_REALTIME), GRUPPETTO_VERSION, plan.kernels,
        options.policy, options.idempotent, options.idle_watts, options.peak_watts, host_name(),
        plan.program, allocation.job, allocation.node_list, allocation.restarts,
        is_requeued(plan, run_.past->history()), plan.campaign.value_or(Campaign{}).name});
    if (!plan.kernels) journal_.append(catalogue_.place());
    if (keep_order_ && goes_on_with_campaign(plan, past()) && !past().ended()) {
        say(
            fmt::format("warning: what the last master held back for --keep-order is not printed; "
                        "`gruppetto output {}` has it all",
                        path_as_typed(run_.name)));
    }
    if (const auto& remark = catalogue_.moved_project().remark()) say(*remark);
}

Seconds Recorder::now() const {
    return steady_now() - clock_origin_;
}

void Recorder::admit(NumberedJob& job) {
    catalogue_.admit(job, [this](const Entry& entry) {
        journal_.append(entry);
        if (journal_.backlog() > most_journal_backlog / 8) journal_.catch_up();
    });
    reused_ += job.reused;
    if (const auto remark = catalogue_.take_remark();
        remark && !std::exchange(told_of_history_, true))
        say("warning: " + *remark);
    if (job.step() == StepId{}) {
        say(fmt::format("read {}; the run is in {}", counted(job.count(), "task"),
                        printable(run_.name, 4096)));
    }
    // A program that calls map in a loop is told once, when it has caught up.
    if (!told_reused_ && session_ > 1 && !job.work.empty()) {
        told_reused_ = true;
        say(fmt::format("resuming: skipped {} with a result, {} to run", counted(reused_, "task"),
                        job.count() - job.reused - job.answers.errors.size()));
    }
    if (!job.answers.errors.empty()) {
        say(fmt::format("{} failed earlier in this job, and will not run again",
                        counted(job.answers.errors.size(), "task")));
    }
}

void Recorder::enrol(const WorkerEnrolled& worker) {
    hosts_[worker.worker] = printable(worker.host);
    last_samples_.resize(std::max<std::size_t>(last_samples_.size(), number_of(worker.worker) + 1));
    journal_.append(worker);
}

OutputExtent Recorder::store(const Output& output) {
    if (output.attempt != AttemptId::none) {
        return unclaimed_output_[output.attempt].emplace_back(
            journal_.store(output.task, output.stream, output.bytes));
    }
    journal_.then([this, text = std::string(output.bytes), stream = output.stream] {
        publisher_.print(stream, [text] { return text; });
    });
    return {};
}

// What the attempt's tasks have printed. The rest of a batch that was cut down stays held.
std::vector<OutputExtent> Recorder::claim_output(const AttemptFact& attempt) {
    const auto held = unclaimed_output_.find(attempt.id);
    if (held == unclaimed_output_.end()) return {};
    std::vector<OutputExtent>& extents = held->second;
    const auto later = std::stable_partition(extents.begin(), extents.end(), [&](auto& extent) {
        return extent.task < attempt.tasks.end();
    });
    std::vector<OutputExtent> claimed(extents.begin(), later);
    extents.erase(extents.begin(), later);
    if (extents.empty()) unclaimed_output_.erase(held);
    return claimed;
}

std::string Recorder::record(const AttemptFact& attempt, const Completion* completion,
                             NumberedJob* job) {
    AttemptEnded ended{session_, attempt, {}, {}, {}, {}};
    ended.output = claim_output(attempt);
    std::string name;
    if (attempt.outcome == Outcome::succeeded) {
        // A command has no result but its success, and a resume runs a kernel without one again.
        const bool too_large =
            journal_limit_ > 0 && completion->results.size() / attempt.tasks.count > journal_limit_;
        if (!too_large) ended.results = completion->results;
    } else if (attempt.outcome == Outcome::failed || attempt.outcome == Outcome::timed_out ||
               attempt.failed_for_good) {
        const std::uint64_t position = job->position_of(attempt.tasks.first);
        name = job->name(position);
        ended.origin = job->origin(position);
        if (attempt.outcome == Outcome::failed) ended.cause = completion->cause;
        if (attempt.outcome == Outcome::timed_out)
            ended.cause = "timed out after " + format_duration(timeout_);
        if (attempt.outcome == Outcome::lost) {
            ended.cause = fmt::format(
                "{} workers were lost while they ran it, so it may be what takes them down",
                losses_to_fail);
        }
    } else {
        if (!checkpoints_.ever_had_one(attempt.tasks.first)) journal_.discard(ended.output);
        ended.output.clear();
    }
    journal_.append(ended);

    const bool won = attempt.outcome == Outcome::succeeded;
    if (attempt.is_final() && joblog_)
        log(attempt, completion != nullptr ? completion->status : 0, *job);
    if (won) drop_state(attempt.tasks.first);
    const FolderOwner owner = checkpoints_.folder_of(attempt.id);
    checkpoints_.forget(attempt.id);
    if (completion != nullptr) {
        for (const TaskNumber task : completion->folders)
            settle_folder({task, owner}, attempt, job);
    } else if (attempt.tasks.count == 1) {
        settle_folder({attempt.tasks.first, owner}, attempt, job);
    }
    if (attempt.failed_for_good && failures_told_.insert(attempt.tasks.first).second)
        tell_failure(ended, std::move(name));
    if (!attempt.is_final()) return ended.cause;

    OutputOrder::Extents output = won ? std::move(ended.output) : OutputOrder::Extents{};
    if (keep_order_) output = job->release_output(attempt.tasks, std::move(output));
    print(std::move(output), *job);
    return ended.cause;
}

void Recorder::change_files(TaskNumber task, std::function<void()> change,
                            std::shared_ptr<Receipt> receipt) {
    journal_.then([this, task, change = std::move(change), receipt = std::move(receipt)]() mutable {
        publisher_.change_files(
            task,
            [this, change = std::move(change)] {
                run_.claim->verify();
                change();
            },
            receipt.get());
    });
}

void Recorder::settle_folder(const AttemptKey& folder, const AttemptFact& attempt,
                             NumberedJob* job) {
    if (checkpoints_.needs(folder)) return;
    const auto settle = [this, folder, attempt] {
        if (run_.folder.settle(folder, attempt)) return;
        journal_.append(TasksRequeued{{{folder.task, 1}}});
        throw std::runtime_error(
            fmt::format("task {} succeeded, but its folder {} is gone; a resume runs it again",
                        folder.task, printable(run_.folder.attempt_folder(folder).string(), 4096)));
    };
    change_files(folder.task, settle, attempt.is_final() ? receipt_of(*job) : nullptr);
}

void Recorder::tell_failure(const AttemptEnded& failure, std::string name) {
    journal_.then([this, failure, name = std::move(name)] {
        publisher_.say([this, failure, name] {
            std::string message = describe_failure(failure, name);
            for (const std::string& line : output_.error_lines(failure.output))
                message += "\n    " + line;
            return message;
        });
    });
}

void Recorder::log(const AttemptFact& attempt, int status, const NumberedJob& job) {
    const auto add = [this, attempt, status, host = hosts_.at(attempt.worker),
                      name = job.name(job.position_of(attempt.tasks.first)),
                      origin = read_clock(CLOCK_REALTIME) - now()] {
        joblog_->add(attempt, status, host, name, origin);
    };
    journal_.then([this, add] { publisher_.log(add); });
}

void Recorder::print(std::vector<OutputExtent> output, NumberedJob& job) {
    if (output.empty()) return;
    journal_.then([this, output = std::move(output), receipt = receipt_of(job)] {
        for (const OutputExtent& extent : output) {
            publisher_.print(
                extent.is_error_stream ? Stream::err : Stream::out,
                [this, extent] { return output_.read(extent); }, receipt.get());
        }
    });
}

void Recorder::keep(Snapshot snapshot) {
    if (snapshot_pending_.exchange(true)) return;
    side_work_.post([this, snapshot = std::move(snapshot)] {
        snapshot_pending_ = false;
        run_.claim->verify();
        write_snapshot(run_.folder, snapshot);
    });
}

void Recorder::change_aside(std::function<void()> change) {
    side_work_.post([this, change = std::move(change)] {
        run_.claim->verify();
        change();
    });
}

bool Recorder::has_output_of(const AttemptFolder& folder) const {
    return std::ranges::all_of(folder.output, [this](const OutputExtent& extent) {
        return extent.offset <= past_output_size_ &&
               extent.size <= past_output_size_ - extent.offset;
    });
}

void Recorder::adopt(AttemptId attempt, const AttemptFolder& folder) {
    if (!folder.output.empty()) unclaimed_output_[attempt] = folder.output;
    checkpoints_.take_over(attempt, folder.owner);
    journal_.append(FolderTakenOver{{session_, attempt}, folder.owner});
}

AttemptFolder Recorder::folder_for(const Assign& assign, const StoredCheckpoint* from) {
    const FolderOwner own{session_, assign.attempt};
    if (from == nullptr) return {own, false};
    if (!from->output.empty()) unclaimed_output_[assign.attempt] = from->output;
    if (!from->has_folder) return {own, false, from->output};
    checkpoints_.take_over(assign.attempt, from->folder);
    journal_.append(FolderTakenOver{own, from->folder});
    return {from->folder, true, from->output};
}

void Recorder::keep_state(TaskNumber task, const SavedState& saved_state) {
    const Saved& saved = saved_state.saved;
    change_files(task,
                 checkpoints_.keep(task, {saved.points, saved.cost, saved.has_folder,
                                          checkpoints_.folder_of(saved.attempt),
                                          unclaimed_output_[saved.attempt], saved_state.state}));
}

void Recorder::drop_state(TaskNumber task) {
    if (checkpoints_.drop(task))
        change_files(task, [this, task] { remove_checkpoint(run_.folder, task); });
}

void Recorder::record(const Decision& decision) {
    journal_.append(decision);
    // Of a node that leaves, the user is told once, and not for each worker.
    const bool is_routine =
        decision.action == Action::cancel || decision.action == Action::leave ||
        (decision.action == Action::refuse && decision.refusal != Refusal::not_idempotent);
    if (is_routine) return;
    const std::string sentence = gruppetto::describe(decision, hosts_.at(decision.worker));
    const bool always = decision.action == Action::lost || decision.action == Action::bench;
    const int told = always ? 0 : ++decisions_told_[decision.action];
    if (told < most_told_per_action) say(sentence);
    if (told == most_told_per_action) say(sentence + " (more of this kind go to the record only)");
}

// The longer a run, the fewer samples a second are kept: a few thousand a worker in all. A large
// farm keeps fewer still.
void Recorder::record(const Sample& sample) {
    constexpr double samples_per_age = 1000;
    constexpr double samples_per_second = 2000;  // of all workers together
    const Seconds spacing = std::max(sample.time / samples_per_age,
                                     static_cast<double>(hosts_.size()) / samples_per_second);
    Seconds& last = last_samples_[number_of(sample.worker)];
    if (sample.time - last < spacing) return;
    last = sample.time;
    journal_.append(sample);
}

void Recorder::notice(const Notice& notice) {
    if (topics_.insert(notice.topic).second) say("warning: " + printable(notice.text, 1000));
}

// In its place among the tasks' output, which passes through the journal, while that can be
// written.
void Recorder::say(std::string message) {
    const auto post = [this, message = std::move(message)] {
        publisher_.say([message] { return message; });
    };
    if (failure()) return post();
    journal_.then(post);
}

void Recorder::show(const Status& status) {
    status_shown_ = true;
    publisher_.show(status);
}

void Recorder::end_job() {
    if (std::exchange(status_shown_, false)) publisher_.end_job();
}

bool Recorder::catch_up(const Receipt* receipt) {
    journal_.catch_up();
    publisher_.wait_for(receipt);
    return !failure();
}

void Recorder::flush() {
    if (const Seconds time = now(); time >= next_clock_mark_) {
        next_clock_mark_ = time + 1;
        journal_.append(ClockMark{time});
    }
    journal_.wake();
}

bool Recorder::overloaded() const {
    return journal_.backlog() > most_journal_backlog ||
           checkpoints_.unwritten_bytes() > most_unwritten_states;
}

std::optional<std::string> Recorder::failure() const {
    if (auto loss = run_.claim->loss()) return loss;
    const auto failure = journal_.failure();
    return failure ? failure : publisher_.failure();
}

// Returns what to say about it.
std::vector<std::string> Recorder::write_record(bool& whole) {
    std::vector<std::string> lines;
    try {
        run_.claim->verify();
        const StoredRun run(run_.folder);
        const RunFigures figures(run.history());
        lines = gruppetto::describe(figures.summary);
        run_.claim->verify();
        run.tidy();
        write_hdf5_record(figures, run_.folder.record());
        lines.push_back(fmt::format("the record is {}/run.h5", printable(run_.name, 4096)));
    } catch (const std::exception& error) {
        whole = false;
        if (run_.claim->loss()) return {};
        lines.push_back(
            fmt::format("{}; `gruppetto report {}` will build the record from the journal",
                        error.what(), path_as_typed(run_.name)));
    }
    return lines;
}

void Recorder::hand_over(bool nodes_wait) {
    hands_over_ = true;
    nodes_wait_ = nodes_wait;
    unclaimed_output_.clear();  // the next master may adopt it
}

bool Recorder::close(bool complete, const std::atomic<bool>& hurry) {
    const bool failed_before = failure().has_value();
    for (const auto& [attempt, extents] : unclaimed_output_) {
        if (!extents.empty() && !checkpoints_.ever_had_one(extents[0].task))
            journal_.discard(extents);
    }
    journal_.catch_up();
    publisher_.wait_for_files();
    journal_.append(SessionEnded{now(), complete, hands_over_});
    journal_.close();
    side_work_.wait_for(side_work_.last());

    // The run is whole on disk and free for others before anything waits for a reader.
    bool whole = true;
    // Or the next master would first have to watch whether one of Gruppetto 0.1 is at work.
    if (nodes_wait_ && !run_.claim->loss()) remove_snapshot(run_.folder);
    std::vector<std::string> lines = nodes_wait_ ? std::vector<std::string>{} : write_record(whole);
    if (!told_reused_ && reused_ > 0) {
        lines.insert(lines.begin(), fmt::format("resuming: skipped {} with a result, 0 to run",
                                                counted(reused_, "task")));
    }
    if (hands_over_) lines.emplace_back("the run is left to the campaign's next master");
    if (!complete && !hands_over_ && !run_.claim->loss())
        lines.push_back(resume_hint(run_.name, overwrote_));
    const bool had_the_run = !run_.claim->loss();
    run_.claim->leave();
    if (had_the_run) unlink(run_.folder.knock().c_str());

    const bool all_shown = publisher_.finish(hurry);
    const auto why = failure();
    if (why && !failed_before) lines.insert(lines.begin(), *why);
    if (publisher_.has_given_up()) {
        lines.push_back(
            fmt::format("the output's reader has stalled; `gruppetto output {}` has it all",
                        path_as_typed(run_.name)));
    }
    publisher_.last_words(lines, hurry);
    return whole && all_shown && !why;
}

}  // namespace gruppetto
