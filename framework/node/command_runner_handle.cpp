// The agent's side of shell tasks: the keeper starts each one, and progress comes through a file.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <gruppetto/detail/job.hpp>

#include <csignal>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "node/checkpoint_watch.hpp"
#include "node/command_spawner.hpp"
#include "node/own_additions.hpp"
#include "node/runner_handle.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

class CommandRunnerHandle : public RunnerHandle {
public:
    CommandRunnerHandle(const RunnerParts& parts, const WorkerSetup& setup) : RunnerHandle(parts) {
        const std::string scratch = make_scratch_folder(setup.run.environment);
        progress_path_ = scratch + progress_file;
        additions_.emplace(scratch);
        checkpoint_.emplace(
            scratch + checkpoint_file, [this]() -> const auto& { return processes(); });
        open_file(progress_path_, O_WRONLY | O_CREAT);
        keeper().ask(keeper::Configure{setup, scratch});
    }

    bool ready() const override { return true; }
    std::uint64_t trim() override { return 1; }
    std::uint64_t position() const override { return 0; }
    void stop() override {
        if (!running_) return;
        checkpoint_->look_before_stop();
        keeper().ask(keeper::Stop{});
    }

    void start(const HeldBatch& work) override {
        const Assign& batch = work.assign;
        std::string_view inputs = arena().view(work.inputs.extent);
        const std::string_view command = detail::ItemFormat{}.take(inputs);
        CommandSetting setting = inputs.empty() ? CommandSetting{} : decode<CommandSetting>(inputs);
        restarts_ = !setting.restart_glob.empty() && !setting.only_hosts_ranks();
        control().checkpoints = halting_ = wants_set_ = false;
        sets_told_ = control().restart_sets;
        if (progress_written_)
            Fd(open(progress_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
        progress_written_ = false;
        task_ = batch.tasks.first;
        has_folder_ = !setting.only_hosts_ranks() && uses_out_folder(command);
        seen_ = {.task_start = steady_now()};
        peak_bytes_ = 0;
        meter().begin_task(seen_.task_start, true);
        try {
            const auto state = additions_->begin(
                batch.continues ? std::optional(arena().view(work.state.extent)) : std::nullopt);
            checkpoint_->begin(restarts_ ? std::nullopt : state);
        } catch (const std::system_error& error) {
            not_started_ = true;
            additions_->take();
            return hinder({fmt::format("host {} {}", host_name(), error.what())});
        }
        running_ = true;
        keeper().ask(keeper::RunCommand{batch, work.folder.owner, std::string(command),
                                        seen_.task_start, std::move(setting)});
    }

    std::optional<BatchEnd> poll() override {
        if (std::exchange(not_started_, false)) return BatchEnd{0, Ending::stopped, seen_};
        const auto exit = keeper().take_exit();
        if (!exit) return std::nullopt;
        read_progress();
        seen_.batch_cpu_seconds = exit->cpu_seconds;
        running_ = false;
        checkpoint_->end(exit->stopped, exit->killed);
        seen_.peak_bytes = exit->peak_bytes;
        wants_set_ = exit->stopped && !exit->is_out_of_memory;
        if (restarts_ && !wants_set_) halting_ = false;
        if (exit->is_out_of_memory) return BatchEnd{0, Ending::out_of_memory, seen_};
        if (!exit->hindrance.cause.empty()) hinder(exit->hindrance);
        if (exit->stopped || !exit->hindrance.cause.empty())
            return BatchEnd{0, Ending::stopped, seen_};
        if (exit->ended_leftovers) {
            notice({"leftovers", fmt::format("task {} left processes running, which were ended; a "
                                             "command that starts any must end with `wait` or `&`",
                                             task_)});
        }
        if (exit->status == 0 && exit->failure.empty()) return BatchEnd{1, {}, seen_};
        status_ = exit->status;
        cause_ = exit->status != 0 ? describe_failure(exit->status) : exit->failure;
        return BatchEnd{0, Ending::failed, seen_};
    }

    Observation observe() override {
        read_progress();
        seen_.checkpoints =
            seen_.checkpoints || (restarts_ ? control().checkpoints.load() : checkpoint_->exists());
        seen_.batch_cpu_seconds = std::max(seen_.batch_cpu_seconds, measure(seen_.usage));
        peak_bytes_ = std::max(peak_bytes_, seen_.usage.resident_bytes);
        return seen_;
    }

    void ask_for_state(bool halt) override {
        halting_ = halt;
        if (!restarts_) return checkpoint_->ask(halt);
        wants_set_ = true;
        if (halt) stop();
    }

    std::optional<State> take_state() override {
        if (restarts_) return take_restart_set();
        try {
            state_ = checkpoint_->take(control().being_stopped);
        } catch (const std::length_error&) {
            notice({"checkpoint", fmt::format("the checkpoint of task {} is over 1 GiB and is not "
                                              "kept; put its bulk in {{out}}",
                                              task_)});
        }
        if (!state_) return std::nullopt;
        state_ = additions_->wrap(std::move(*state_), checkpoint_->age());
        read_progress();
        return State{
            {{}, seen_.done, time_to_carry(state_->size()), has_folder_, checkpoint_->age()},
            *state_,
            halting_};
    }

    void go_on() override { state_.reset(); }

    void complete(Completion& completion) override {
        if (has_folder_) completion.folders = {task_};
        added_ = additions_->take();
        if (completion.ended.ending == Ending::succeeded) completion.results = added_;
        if (completion.ended.ending != Ending::failed) return;
        completion.cause = cause_;
        completion.status = status_;
    }

private:
    ControlBlock& control() const { return keeper().channels().control; }

    // The files stay where they are, so the state that stands for them has nothing of the
    // program's.
    std::optional<State> take_restart_set() {
        constexpr Seconds cost_of_restart = 0.05;
        const bool has_halted = halting_ && !running_ && control().checkpoints;
        if (!wants_set_ || (!has_halted && control().restart_sets == sets_told_) ||
            (halting_ && running_))
            return std::nullopt;
        wants_set_ = false;
        sets_told_ = control().restart_sets;
        read_progress();
        state_ = additions_->wrap({}, 0);
        return State{{{}, seen_.done, cost_of_restart}, *state_, has_halted};
    }

    // Gruppetto kills only a task that it has stopped, so this SIGKILL came from elsewhere.
    std::string describe_failure(int status) const {
        if (shell_exit_code(status) != killed_by_signal + SIGKILL) return describe_exit(status);
        return fmt::format("{}, as when its host or job runs out of memory; it had reached {}",
                           describe_exit(status),
                           format_bytes(std::max(peak_bytes_, seen_.peak_bytes)));
    }

    // By name and from the end, so that a task may append, overwrite or replace the file.
    void read_progress() {
        constexpr off_t tail = 512;
        const Fd file(open(progress_path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
        struct stat status {};
        if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
        if (status.st_size == 0) return;
        progress_written_ = true;
        const off_t from = std::max<off_t>(0, status.st_size - tail);
        std::string text = read_at(file.get(), static_cast<std::uint64_t>(from), tail);
        if (from > 0) text.erase(0, text.find('\n'));
        const auto progress = parse_progress(text);
        if (!progress) return;
        seen_.phase = progress->phase;
        seen_.total = progress->total;
        if (std::exchange(seen_.done, progress->done) == progress->done) return;
        seen_.task_points = seen_.batch_points = seen_.done;
        const Seconds now = steady_now();
        const Seconds ago = read_clock(CLOCK_REALTIME) - to_seconds(status.st_mtim);
        seen_.moved_at = std::clamp(now - ago, std::max(seen_.moved_at, seen_.task_start), now);
    }

    std::string progress_path_;
    std::optional<CheckpointWatch> checkpoint_;
    std::optional<OwnAdditions> additions_;
    Bytes added_;  // by the task that has just ended
    bool not_started_ = false;
    bool running_ = false;
    bool halting_ = false;
    bool restarts_ = false;  // from its own files, in place of $GRUPPETTO_CHECKPOINT
    bool wants_set_ = false;
    std::uint32_t sets_told_ = 0;
    std::uint64_t peak_bytes_ = 0;  // of all its processes, at the looks so far
    std::optional<Bytes> state_;    // until it is sent
    bool progress_written_ = false;
    TaskNumber task_ = 0;
    bool has_folder_ = false;
    Observation seen_;
    std::string cause_;
    int status_ = 0;
};

std::optional<ProgressLine> parse_progress_line(std::string_view line) {
    Phase phase;
    if (constexpr std::string_view label = "phase "; line.starts_with(label)) {
        line = trim(line.substr(label.size()));
        const auto numbers = split(line.substr(0, line.find(' ')), '/');
        phase = Phase::numbered(parse_count(numbers.front()).value_or(0),
                                parse_count(numbers.back()).value_or(0));
        if (line.find(' ') == std::string_view::npos) return ProgressLine{0, 1, phase};
        line.remove_prefix(line.find(' '));
    }
    std::optional<double> total = 1;
    double scale = 1;
    if (const auto slash = line.find('/'); slash != std::string_view::npos) {
        total = parse_number(trim(line.substr(slash + 1)));
        line = line.substr(0, slash);
    } else if (line.ends_with('%')) {
        scale = 0.01;
        line.remove_suffix(1);
    }
    const auto done = parse_number(trim(line));
    if (!done || !total || *done < 0 || *total <= 0) return std::nullopt;
    return ProgressLine{*done * scale, *total, phase};
}

}  // namespace

std::optional<ProgressLine> parse_progress(std::string_view text) {
    auto lines = split(text, '\n');
    lines.pop_back();  // still being written
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        if (const auto progress = parse_progress_line(trim(*line))) return progress;
    }
    return std::nullopt;
}

std::unique_ptr<RunnerHandle> make_command_runner(const RunnerParts& parts,
                                                  const WorkerSetup& setup) {
    return std::make_unique<CommandRunnerHandle>(parts, setup);
}

}  // namespace gruppetto
