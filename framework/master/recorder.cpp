#include "master/recorder.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/text.hpp"
#include "master/open_run.hpp"
#include "probes/host.hpp"
#include "probes/process_tree.hpp"
#include "record/hdf5/hdf5_record.hpp"
#include "record/summary.hpp"
#include "record/task_index.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t most_unwritten_states = 64U << 20U;

// As a shell gives it.
std::int32_t exit_code_of(const AttemptFact& attempt, const Completion* completion) {
    if (attempt.outcome == Outcome::succeeded) return 0;
    if (attempt.outcome == Outcome::out_of_memory) return killed_by_signal + SIGKILL;
    if (attempt.outcome != Outcome::failed) return no_exit_code;
    return shell_exit_code(completion->status);
}

// The largest result of a kernel that is journalled. Each has at least a byte.
std::uint64_t journal_limit_of(const Options& options) {
    if (!options.journal_results) return 0;
    return options.journal_limit > 0 ? options.journal_limit : UINT64_MAX;
}

// Without word from its worker, a single task may have left one.
std::vector<TaskNumber> tasks_with_folders(const AttemptFact& attempt,
                                           const Completion* completion) {
    if (completion != nullptr) return completion->folders;
    if (attempt.tasks.count == 1) return {attempt.tasks.first};
    return {};
}

}  // namespace

Recorder::Recorder(const Plan& plan)
    : timeout_(plan.options.timeout),
      cpus_per_task_(static_cast<std::uint32_t>(std::max(plan.options.cpus_per_task, 1))),
      keep_order_(plan.options.keep_order && !plan.options.quiet),
      is_quiet_(plan.options.quiet),
      overwrote_(plan.options.overwrite),
      joblog_(JobLog::open(plan.options.joblog)),
      earlier_(plan.options.history.empty() ? std::nullopt
                                            : std::optional(EarlierRun(plan.options.history))),
      journal_limit_(journal_limit_of(plan.options)),
      run_(open_run(plan)),
      session_(run_.past->history().last_session() + 1),
      clock_origin_(steady_now() - run_.past->history().last_time()),
      catalogue_(run_.past->history(), run_.folder.path(), plan.options,
                 is_requeued(plan, run_.past->history()), std::exchange(earlier_, {})),
      values_(plan.options.keep_values, run_.past->history()),
      checkpoints_(*run_.past, session_),
      committer_(run_.folder, plan.options.workdir,
                 [this](std::string message) {
                     publisher_.say([message = std::move(message)] { return message; });
                 }),
      output_(run_.folder),
      publisher_(plan.messages),
      journal_(run_) {
    const Options& options = plan.options;
    if (joblog_) joblog_->begin(session_ > 1);
    const Allocation allocation = plan.allocation.value_or(Allocation{});
    journal_.append(SessionStarted{
        session_, now(), read_clock(CLOCK_REALTIME), GRUPPETTO_VERSION, plan.kernels,
        options.policy, options.idempotent, options.idle_watts, options.peak_watts, host_name(),
        plan.program, allocation.job, allocation.node_list, allocation.restarts,
        is_requeued(plan, run_.past->history()), plan.campaign.value_or(Campaign{}).name,
        plan.flags, options.seed.has_value(), options.seed.value_or(0)});
    if (!plan.kernels) journal_.append(catalogue_.place());
    if (keep_order_ && goes_on_with_campaign(plan, past()) && !past().ended()) {
        say(
            fmt::format("warning: what the last master held back for --keep-order is not printed; "
                        "`gruppetto output {}` has it all",
                        path_as_typed(run_.name)));
    }
    if (const auto& remark = catalogue_.moved_project().remark()) say(*remark);
}

// Changes to files write to the journal, which goes first.
Recorder::~Recorder() {
    journal_.close();
    publisher_.wait_for_files();
}

Seconds Recorder::now() const {
    return steady_now() - clock_origin_;
}

void Recorder::enrol(const WorkerEnrolled& worker) {
    hosts_[worker.worker] = printable(worker.host);
    last_samples_.resize(std::max<std::size_t>(last_samples_.size(), number_of(worker.worker) + 1));
    journal_.append(worker);
}

void Recorder::print_at_once(const Output& output) {
    if (is_quiet_) return;
    journal_.then([this, text = std::string(output.bytes), stream = output.stream] {
        publisher_.print(stream, [text] { return text; });
    });
}

// A resume runs a kernel without a result again.
std::string_view Recorder::results_to_journal(const AttemptFact& attempt,
                                              const Completion& completion,
                                              const NumberedJob& job) {
    if (job.step() == StepId{} || completion.results.size() / attempt.tasks.count <= journal_limit_)
        return completion.results;
    if (values_.is_on())
        notice({"results not kept", "results over --journal-limit are not kept in run.h5"});
    return {};
}

std::string Recorder::record(const AttemptFact& attempt, const Completion* completion,
                             NumberedJob* job) {
    AttemptEnded ended{session_, attempt, {}, {}, {}, {}};
    ended.output = logs_.claim(attempt);
    if (attempt.cpus == 0) ended.attempt.cpus = cpus_per_task_;
    if (job != nullptr && job->step() == StepId{})
        ended.exit_code = exit_code_of(attempt, completion);
    if (attempt.outcome == Outcome::succeeded) {
        ended.results = results_to_journal(attempt, *completion, *job);
    } else if (attempt.has_failed() || attempt.failed_for_good) {
        ended.origin = job->origin(job->position_of(attempt.tasks.first));
        ended.cause = cause_of(attempt, completion, *job);
        // A requeued job does not run it again, and must get the same exception.
        if (attempt.failed_for_good && job->keys() && completion != nullptr)
            ended.results = completion->results;
        ended.input = brief_input(*job, job->position_of(attempt.tasks.first));
    } else if (!checkpoints_.ever_had_one(attempt.tasks.first)) {
        logs_.keep_only_tail(ended.output);
    }
    if (attempt.is_final() && values_.is_on()) {
        keep_inputs(*job, {attempt.tasks, job->position_of(attempt.tasks.first)},
                    [this](const Entry& entry) { journal_.append(entry); });
    }
    const std::vector<TaskNumber> with_folders = tasks_with_folders(attempt, completion);
    if (attempt.is_final()) {
        for (const TaskNumber task : with_folders) journal_.append(FolderDue{task});
    }
    journal_.append(ended);

    const bool won = attempt.outcome == Outcome::succeeded;
    if (attempt.is_final() && joblog_)
        log(attempt, completion != nullptr ? completion->status : 0, *job);
    if (won) drop_state(attempt.tasks.first);
    const FolderOwner owner = checkpoints_.folder_of(attempt.id);
    checkpoints_.forget(attempt.id);
    for (const TaskNumber task : with_folders) settle_folder({task, owner}, attempt, job);
    if (attempt.has_failed() || attempt.failed_for_good) tell_setback(ended, *job);
    if (!attempt.is_final()) return ended.cause;
    for (const TaskNumber task : with_folders) commit_folder(task, attempt, *job);
    if (with_folders.empty() && won && job->graph)
        journal_.then([this, task = attempt.tasks.first] { committer_.report({task}); });

    // An interpreter's failures are exceptions, with no message that would quote their output.
    const bool is_shown = won || job->keys();
    OutputOrder::Extents output = is_shown ? std::move(ended.output) : OutputOrder::Extents{};
    if (keep_order_) output = job->release_output(attempt.tasks, std::move(output));
    print(std::move(output), *job);
    return ended.cause;
}

// After its folder's move, as changes for one task keep their order.
void Recorder::commit_folder(TaskNumber task, const AttemptFact& attempt, NumberedJob& job) {
    const bool won = attempt.outcome == Outcome::succeeded;
    std::function<bool()> publish;
    if (won && job.table()) {
        const auto position = static_cast<Position>(job.position_of(task));
        publish = committer_.action_for(*job.table(), position, task, attempt.end);
    }
    const auto commit = [this, task, publish = std::move(publish), reports = won && job.graph] {
        const bool is_published = !publish || publish();
        // The move may be what has failed, and then it is left to the next master.
        if (!publisher_.failure()) journal_.append_at_once(FolderPlaced{task, is_published});
        if (reports) committer_.report({task, is_published});
    };
    change_files(task, commit, job.own_receipt());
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
    const std::string name(attempt.is_final() ? job->given_name(folder.task) : "");
    const auto settle = [this, folder, attempt, name] {
        if (run_.folder.settle(folder, attempt, name)) return;
        journal_.append(TasksRequeued{{{folder.task, 1}}});
        throw std::runtime_error(
            fmt::format("task {} succeeded, but its folder {} is gone; a resume runs it again",
                        label_for(folder.task, name),
                        printable(run_.folder.attempt_folder(folder).string(), 4096)));
    };
    change_files(folder.task, settle, attempt.is_final() ? job->own_receipt() : nullptr);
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
    if (output.empty() || is_quiet_) return;
    journal_.then([this, output = std::move(output), receipt = job.own_receipt()] {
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
    if (!folder.output.empty()) logs_.adopt(attempt, folder.output);
    checkpoints_.take_over(attempt, folder.owner);
    journal_.append(FolderTakenOver{{session_, attempt}, folder.owner});
}

AttemptFolder Recorder::folder_for(const Assign& assign, const NumberedJob& job,
                                   const StoredCheckpoint* from) {
    FolderOwner own{session_, assign.attempt};
    if (job.table() &&
        job.table()->terms_of(static_cast<Position>(job.position_of(assign.tasks.first)))->restarts)
        checkpoints_.take_over(assign.attempt, own = task_itself);
    if (from == nullptr) return {own, false};
    logs_.inherit(assign.attempt, assign.number, from->output);
    if (!from->has_folder) return {own, false, from->output};
    checkpoints_.take_over(assign.attempt, from->folder);
    journal_.append(FolderTakenOver{own, from->folder});
    return {from->folder, true, from->output};
}

void Recorder::keep_state(TaskNumber task, const SavedState& saved_state) {
    const Saved& saved = saved_state.saved;
    change_files(task, checkpoints_.keep(task, {saved.points, saved.cost, saved.has_folder,
                                                checkpoints_.folder_of(saved.attempt),
                                                logs_.so_far(saved.attempt), saved_state.state}));
}

void Recorder::drop_state(TaskNumber task) {
    if (checkpoints_.drop(task))
        change_files(task, [this, task] { remove_checkpoint(run_.folder, task); });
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

void Recorder::set_idle(bool is_idle) {
    if (is_idle_.exchange(is_idle) == is_idle) return;
    journal_.set_idle(is_idle);
    run_.claim->set_idle(is_idle);
}

void Recorder::write_journal() {
    journal_.catch_up();
    if (const auto why = journal_.failure()) throw std::runtime_error(*why);
}

void Recorder::make_durable() {
    if (!journal_.make_durable()) throw std::runtime_error(journal_.failure().value());
}

// The journal has its tasks now.
void Recorder::note_job_has_begun() {
    write_journal();
    if (!std::filesystem::exists(run_.folder.job_tasks())) return;
    make_durable();
    unlink(run_.folder.job_tasks().c_str());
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
        malloc_trim(0);  // or what the jobs have freed adds to the peak
        const StoredRun run(run_.folder);
        const RunFigures figures(run.history());
        lines = gruppetto::describe(figures.summary);
        run_.claim->verify();
        run.tidy();
        for (const std::string& loss : write_hdf5_record(figures, run_.folder.record()))
            lines.push_back(loss);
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

void Recorder::save_index() const try {
    if (TaskIndex index(run_.folder); index.is_worth_saving()) index.save();
} catch (const UsageError&) {
    return;  // writing the record meets the same trouble, and reports it
}

void Recorder::hand_over(bool nodes_wait) {
    hands_over_ = true;
    nodes_wait_ = nodes_wait;
}

bool Recorder::close(bool complete, const std::atomic<bool>& hurry) {
    const bool failed_before = failure().has_value();
    set_idle(false);
    settle_files();
    journal_.append(SessionEnded{now(), complete, hands_over_});
    journal_.close();
    side_work_.wait_for(side_work_.last());

    // The run is whole on disk and free for others before anything waits for a reader.
    bool whole = true;
    // Or the next master would first have to watch whether one of Gruppetto 0.1 is at work.
    if (nodes_wait_ && !run_.claim->loss()) remove_snapshot(run_.folder);
    if (!failure()) save_index();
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
    if (had_the_run) {
        unlink(run_.folder.knock().c_str());
        // An asker who takes the last answer from now on removes the folder itself.
        rmdir(run_.folder.requests().c_str());
    }

    const bool all_shown = publisher_.finish(hurry);
    const auto why = failure();
    if (why && !failed_before) lines.insert(lines.begin(), *why);
    if (publisher_.has_given_up()) {
        lines.push_back(
            fmt::format("the output's reader has stalled; `gruppetto output {}` has it all",
                        path_as_typed(run_.name)));
    }
    publisher_.last_words(lines, hurry);
    return whole && all_shown && !why && !committer_.has_failed();
}

}  // namespace gruppetto
