#include "master/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "probes/host.hpp"
#include "record/hdf5_record.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_backlog = 32U << 20U;
constexpr int most_told_per_action = 20;

// Results of a program that has changed are never reused in silence.
void check_program(const Plan& plan, const History& past) {
    if (past.count(TaskStatus::succeeded) == 0) return;
    std::map<std::string, std::uint64_t> before;
    for (const SessionStarted& session : past.sessions()) {
        if (session.kernels != plan.kernels) {
            throw UsageError(fmt::format("cannot resume: --out holds a run of {}",
                                         session.kernels ? "linked kernels" : "commands"));
        }
        for (const ProgramFile& file : session.program) before[file.name] = file.hash;
    }
    std::vector<std::string> changed;
    for (const ProgramFile& file : plan.program) {
        const auto known = before.find(file.name);
        const bool differs = known == before.end() ? plan.kernels : known->second != file.hash;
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

// Slurm has started the same job again, and no person has asked for anything new.
bool is_requeued(const Plan& plan, const History& past) {
    if (!plan.allocation || past.sessions().empty()) return false;
    const SessionStarted& last = past.sessions().back();
    return last.slurm_job == plan.allocation->job &&
           last.slurm_restarts < plan.allocation->restarts;
}

WritableRun open_run(const Plan& plan) {
    const Options& options = plan.options;
    const auto if_occupied = [&](const History& past) {
        if (options.resume || is_requeued(plan, past)) return IfOccupied::resume;
        return options.overwrite ? IfOccupied::overwrite : IfOccupied::refuse;
    };
    return open_for_writing(options.out, if_occupied,
                            [&](const History& past) { check_program(plan, past); });
}

}  // namespace

Recorder::Recorder(const Plan& plan)
    : timeout_(plan.options.timeout),
      keep_order_(plan.options.keep_order),
      overwrote_(plan.options.overwrite),
      joblog_(JobLog::open(plan.options.joblog)),
      journal_limit_(plan.options.journal_limit),
      run_(open_run(plan)),
      session_(run_.past->history().last_session() + 1),
      clock_origin_(steady_now() - run_.past->history().last_time()),
      catalogue_(*run_.past, plan.options, is_requeued(plan, run_.past->history())),
      checkpoints_(*run_.past, session_),
      output_(run_.folder),
      journal_(run_) {
    const Options& options = plan.options;
    if (joblog_) joblog_->begin(session_ > 1);
    const Allocation allocation = plan.allocation.value_or(Allocation{});
    journal_.append(SessionStarted{session_, now(), read_clock(CLOCK_REALTIME), GRUPPETTO_VERSION,
                                   plan.kernels, options.policy, options.idempotent,
                                   options.idle_watts, options.peak_watts, host_name(),
                                   plan.program, allocation.job, allocation.node_list,
                                   allocation.restarts, is_requeued(plan, run_.past->history())});
}

Seconds Recorder::now() const {
    return steady_now() - clock_origin_;
}

void Recorder::admit(NumberedJob& job) {
    catalogue_.admit(job, [this](const Entry& entry) {
        journal_.append(entry);
        if (journal_.backlog() > most_backlog / 8) journal_.catch_up();
    });
    reused_ += job.reused;
    if (job.kind() == KindId{}) {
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
    journal_.append(worker);
}

void Recorder::store(const Output& output) {
    if (output.attempt != AttemptId::none) {
        unclaimed_output_[output.attempt].push_back(journal_.store(output));
        return;
    }
    publish([this, text = std::string(output.bytes), error = output.stream == Stream::err] {
        console_.print(text, error);
    });
}

std::string Recorder::record(const AttemptFact& attempt, const Delivery* delivery,
                             NumberedJob* job) {
    AttemptEnded ended{session_, attempt, {}, {}, {}, {}};
    if (const auto held = unclaimed_output_.find(attempt.id); held != unclaimed_output_.end()) {
        std::vector<OutputExtent>& extents = held->second;
        const auto later = std::stable_partition(extents.begin(), extents.end(), [&](auto& extent) {
            return extent.task < attempt.tasks.end();
        });
        ended.output.assign(extents.begin(), later);
        extents.erase(extents.begin(), later);
        if (extents.empty()) unclaimed_output_.erase(held);
    }
    std::string name;
    if (attempt.outcome == Outcome::succeeded) {
        // A command has no result but its success, and a resume runs a kernel without one again.
        const bool too_large =
            journal_limit_ > 0 && delivery->results.size() / attempt.tasks.count > journal_limit_;
        if (!too_large) ended.results = delivery->results;
    } else if (attempt.outcome == Outcome::failed || attempt.outcome == Outcome::timed_out) {
        const std::uint64_t position = job->position_of(attempt.tasks.first);
        name = job->name(position);
        ended.origin = job->origin(position);
        ended.cause = attempt.outcome == Outcome::failed
                          ? delivery->cause
                          : "timed out after " + format_duration(timeout_);
    } else {
        if (!checkpoints_.ever_had_one(attempt.tasks.first)) journal_.discard(ended.output);
        ended.output.clear();
    }
    journal_.append(ended);

    OutputOrder::Extents held_until_now;
    std::string cause = ended.cause;
    if (attempt.failed_for_good && !failures_told_.insert(attempt.tasks.first).second) name.clear();
    if (attempt.settles_tasks() && joblog_) log(attempt, *delivery, *job);
    if (attempt.settles_tasks() && keep_order_) {
        const bool won = attempt.outcome == Outcome::succeeded;
        held_until_now = job->output_order.release(
            job->work, [job](TaskNumber task) { return job->position_of(task); }, attempt.tasks,
            won ? std::exchange(ended.output, {}) : OutputOrder::Extents{});
    }
    if (attempt.outcome == Outcome::succeeded) drop_state(attempt.tasks.first);
    std::optional folders = checkpoints_.folder_of(attempt.id);
    checkpoints_.forget(attempt.id);
    const bool has_folders = delivery == nullptr ? attempt.tasks.count == 1 : delivery->has_folders;
    if (!has_folders || checkpoints_.needs({attempt.tasks.first, *folders})) folders.reset();
    if (folders || !ended.output.empty() || attempt.failed_for_good) {
        ended.results = {};
        publish([this, ended = std::move(ended), folders, name = std::move(name)] {
            publish_attempt(ended, folders, name);
        });
    }
    print(std::move(held_until_now));
    return cause;
}

void Recorder::log(const AttemptFact& attempt, const Delivery& delivery, const NumberedJob& job) {
    publish([this, attempt, status = delivery.status, host = hosts_.at(attempt.worker),
             name = job.name(job.position_of(attempt.tasks.first)),
             origin = read_clock(CLOCK_REALTIME) - now()] {
        joblog_->add(attempt, status, host, name, origin);
    });
}

void Recorder::print(std::vector<OutputExtent> output) {
    if (output.empty()) return;
    publish([this, output = std::move(output)] {
        for (const OutputExtent& extent : output)
            console_.print(output_.read(extent), extent.is_error_stream);
    });
}

void Recorder::keep(Snapshot snapshot) {
    if (snapshot_pending_.exchange(true)) return;
    snapshot_writer_.post([this, snapshot = std::move(snapshot)] {
        write_snapshot(run_.folder, snapshot);
        snapshot_pending_ = false;
    });
}

Origin Recorder::origin_of(const Assign& assign) {
    const FolderOwner own{session_, assign.attempt};
    if (!assign.continues) return {own, false, {}};
    const StoredCheckpoint& checkpoint = *checkpoints_.latest().at(assign.tasks.first);
    if (!checkpoint.output.empty()) unclaimed_output_[assign.attempt] = checkpoint.output;
    if (!checkpoint.has_folder) return {own, false, checkpoint.state};
    checkpoints_.take_over(assign.attempt, checkpoint.folder);
    journal_.append(FolderTakenOver{own, checkpoint.folder});
    return {checkpoint.folder, true, checkpoint.state};
}

void Recorder::keep_state(TaskNumber task, const Handin& handin) {
    const Saved& saved = handin.saved;
    const auto checkpoint = std::make_shared<const StoredCheckpoint>(StoredCheckpoint{
        saved.points, saved.cost, saved.has_folder, checkpoints_.folder_of(saved.attempt),
        unclaimed_output_[saved.attempt], Bytes(handin.state)});
    checkpoints_.keep(task, checkpoint);
    // One that a newer has replaced before its turn is not written.
    publish([this, task, wanted = std::weak_ptr(checkpoint)] {
        if (const auto still = wanted.lock()) write_checkpoint(run_.folder, task, *still);
    });
}

void Recorder::drop_state(TaskNumber task) {
    if (checkpoints_.drop(task)) publish([this, task] { remove_checkpoint(run_.folder, task); });
}

// A failure without a name has been told before.
void Recorder::publish_attempt(const AttemptEnded& ended, std::optional<FolderOwner> folders,
                               const std::string& name) {
    const AttemptFact& attempt = ended.attempt;
    for (TaskNumber task = attempt.tasks.first; folders && task < attempt.tasks.end(); ++task) {
        run_.folder.settle({task, *folders}, attempt);
    }
    if (attempt.outcome == Outcome::succeeded) {
        for (const OutputExtent& extent : ended.output) {
            console_.print(output_.read(extent), extent.is_error_stream);
        }
    } else if (attempt.failed_for_good && !name.empty()) {
        std::string message = describe_failure(ended, name);
        for (const std::string& line : output_.error_lines(ended.output))
            message += "\n    " + line;
        console_.say(message);
    }
}

void Recorder::record(const Decision& decision) {
    journal_.append(decision);
    if (decision.action == Action::cancel) return;
    const std::string sentence = gruppetto::describe(decision, hosts_.at(decision.worker));
    const bool always = decision.action == Action::lost || decision.action == Action::bench;
    const int told = always ? 0 : ++decisions_told_[decision.action];
    if (told < most_told_per_action) say(sentence);
    if (told == most_told_per_action) say(sentence + " (more of this kind go to the record only)");
}

// The longer a run, the fewer samples a second are kept: a few thousand a worker in all.
void Recorder::record(const Sample& sample) {
    constexpr double samples_per_age = 1000;
    Seconds& last = last_samples_[sample.worker];
    if (sample.time - last < sample.time / samples_per_age) return;
    last = sample.time;
    journal_.append(sample);
}

void Recorder::notice(const Notice& notice) {
    if (topics_.insert(notice.topic).second) say("warning: " + printable(notice.text, 1000));
}

void Recorder::say(std::string message) {
    publish([this, message = std::move(message)] { console_.say(message); });
}

void Recorder::show(Status status) {
    if (status_pending_.exchange(true)) return;
    status_shown_ = true;
    publish([this, status = std::move(status)] {
        console_.show(status);
        status_pending_ = false;
    });
}

void Recorder::end_job() {
    if (std::exchange(status_shown_, false)) publish([this] { console_.end_job(); });
}

bool Recorder::catch_up() {
    journal_.catch_up();
    publisher_.wait_until_idle();
    return !failure();
}

void Recorder::publish(std::function<void()> action) {
    journal_.then(
        [this, action = std::move(action)]() mutable { publisher_.post(std::move(action)); });
}

void Recorder::flush() {
    if (const Seconds time = now(); time >= next_pulse_) {
        next_pulse_ = time + 1;
        journal_.append(Pulse{time});
    }
    journal_.wake();
}

bool Recorder::overloaded() const {
    return journal_.backlog() > most_backlog;
}

std::optional<std::string> Recorder::failure() const {
    const auto failure = journal_.failure();
    return failure ? failure : publisher_.failure();
}

bool Recorder::close(bool complete) {
    const bool failed_before = failure().has_value();
    for (const auto& [attempt, extents] : unclaimed_output_) {
        if (!extents.empty() && !checkpoints_.ever_had_one(extents[0].task))
            journal_.discard(extents);
    }
    journal_.append(SessionEnded{now(), complete});
    journal_.close();
    publisher_.finish();
    snapshot_writer_.finish();
    remove_snapshot(run_.folder);
    console_.end_job();
    if (const auto why = failure(); why && !failed_before) console_.say(*why);
    if (!told_reused_ && reused_ > 0) {
        console_.say(
            fmt::format("resuming: skipped {} with a result, 0 to run", counted(reused_, "task")));
    }

    bool whole = !failure() && !console_.output_failure();
    try {
        const StoredRun run(run_.folder);
        for (const std::string& line : gruppetto::describe(summarise(run.history())))
            console_.say(line);
        run.tidy();
        write_hdf5_record(run.history(), run_.folder.record());
        console_.say(fmt::format("the record is {}/run.h5", printable(run_.name, 4096)));
    } catch (const std::exception& error) {
        whole = false;
        console_.say(fmt::format("{}; `gruppetto report {}` will build the record from the journal",
                                 error.what(), path_as_typed(run_.name)));
    }
    if (!complete) console_.say(resume_hint(run_.name, overwrote_));
    run_.claim.reset();
    return whole;
}

}  // namespace gruppetto
