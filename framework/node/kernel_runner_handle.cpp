// The agent's side of linked kernels. It hands a batch to the runner through shared memory, and can
// read each result from there as soon as its task ends, even if the runner then crashes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <map>

#include "base/clock.hpp"
#include "kernels/kernel_table.hpp"
#include "node/farm_trouble.hpp"
#include "node/runner_handle.hpp"

namespace gruppetto {
namespace {

constexpr Seconds time_to_notice_cancel = 1;

std::string describe_end(const keeper::Exit& exit) {
    return describe_exit(exit.status) + (exit.backtrace.empty() ? "" : " in " + exit.backtrace);
}

class KernelRunnerHandle : public RunnerHandle {
public:
    KernelRunnerHandle(const RunnerParts& parts, const WorkerSetup& setup)
        : RunnerHandle(parts),
          channels_(keeper().channels()),
          control_(channels_.control),
          run_folder_(setup.run.run_folder),
          own_gpus_(setup.share.gpus) {
        keeper().ask(keeper::Configure{setup, ""});
        restart();
    }

    bool ready() const override {
        return !being_killed_ && (control_.runner_ready || failed_start_);
    }

    bool prepare_for(const Grant& grant) override {
        keeper::StartRunner wanted{grant.gpu_names, grant.memory};
        if (std::ranges::is_permutation(wanted.gpus, own_gpus_)) wanted.gpus.clear();
        if (!grant.bound_cpus.empty()) note_own_binding();
        if (wanted == runner_) return true;
        runner_ = std::move(wanted);
        failed_start_ ? restart() : kill();
        return false;
    }

    void start(const HeldBatch& work) override {
        const Assign& batch = work.assign;
        halting_ = halted_ = false;
        control_.checkpoints = control_.state_asked_for = control_.state_ready = false;
        running_ = true;
        step_ = batch.step;
        results_read_ = 0;
        kill_at_ = never;
        started_ = 1;
        ticks_before_batch_ = ticks_before_task_ = ticks();
        seen_ = {.task_start = steady_now()};
        meter().begin_task(seen_.task_start, false);
        channels_.results.shed();
        control_.gauge.cancelled = false;
        control_.gauge.kernel_checks_cancelled = false;
        control_.gauge.done = control_.gauge.total = control_.earlier_progress = 0;
        control_.threw = control_.batch_over = false;
        control_.folder_count = 0;
        control_.folder_error = 0;
        control_.finished = 0;
        control_.cursor = ControlBlock::cursor_of(0, batch.tasks.count);
        if (failed_start_) return channels_.tell_agent();

        KernelRequest request{batch, work.folder, work.inputs.extent, work.state.extent};
        name_shared_arguments(work, request);
        request_ = arena().copy(encode(request));
        control_.request = request_.extent;
        control_.arena_size = arena().size();
        channels_.to_runner.ring();
    }

    std::optional<BatchEnd> poll() override {
        if (running_ && failed_start_) {
            const Hindrance hindrance = failed_start_->hindrance;
            const bool hindered = !hindrance.cause.empty();
            if (hindered) hinder(hindrance);
            cause_ = failed_start_->failure.empty()
                         ? "Options::init ended its process: " + describe_end(*failed_start_)
                         : failed_start_->failure;
            const Ending ending = ending_of(*failed_start_);
            running_ = false;
            restart();
            return BatchEnd{0, hindered ? Ending::stopped : ending, seen_};
        }
        const bool over = running_ && !being_killed_ && control_.batch_over;
        if (const auto exit = over ? std::nullopt : keeper().take_exit())
            return runner_ended(*exit);
        if (!running_) return std::nullopt;
        watch();
        if (over) return end_batch(control_.cpu_at_end, std::nullopt);
        if (steady_now() >= kill_at_) kill();
        return std::nullopt;
    }

    Observation observe() override {
        watch();
        seen_.batch_cpu_seconds = std::max(0.0, measure(seen_.usage) - control_.cpu_at_start);
        return seen_;
    }

    std::uint64_t trim() override {
        std::uint64_t cursor = control_.cursor;
        for (;;) {
            const std::uint64_t started = ControlBlock::started_in(cursor);
            const std::uint64_t limit = std::max<std::uint64_t>(started, 1);
            if (control_.cursor.compare_exchange_weak(cursor,
                                                      ControlBlock::cursor_of(started, limit))) {
                return limit;
            }
        }
    }

    void stop() override {
        trim();
        control_.gauge.cancelled = true;
        if (control_.gauge.kernel_checks_cancelled && !halted_) {
            kill_at_ = steady_now() + time_to_notice_cancel;
        } else if (!failed_start_) {
            kill();
        }
    }

    void ask_for_state(bool halt) override {
        halting_ = halt;
        control_.state_asked_for = true;
        control_.gauge.wants_checkpoint = true;
    }

    std::optional<State> take_state() override {
        if (!running_ || halted_ || !control_.state_ready) return std::nullopt;
        halted_ = halting_;
        const std::size_t size = control_.state_size;
        return State{
            {{}, seen_.done, control_.saving_cost + time_to_carry(size), control_.folder_count > 0},
            {channels_.state.reserve(size), size},
            halted_};
    }

    void go_on() override {
        if (halted_) return;
        control_.state_asked_for = control_.state_ready = false;
        channels_.to_runner.ring();
    }

    std::uint64_t position() const override {
        control_.kernels_print = true;
        return std::max<std::uint64_t>(ControlBlock::started_in(control_.cursor), 1) - 1;
    }

    void complete(Completion& completion) override {
        for (std::size_t index = 0; index < control_.folder_count; ++index) {
            const TaskNumber task = control_.folders.at(index);
            if (completion.ended.tasks.contains(task)) completion.folders.push_back(task);
        }
        const std::string_view unread = channels_.results.whole().substr(results_read_);
        std::string_view rest = unread;
        if (completion.ended.ending == Ending::succeeded) {
            const detail::ItemFormat format = kernel_entry(step_).result;
            for (auto count = completion.ended.tasks.count; count > 0; --count) format.take(rest);
            completion.results = unread.substr(0, unread.size() - rest.size());
            results_read_ += completion.results.size();
        } else if (completion.ended.ending == Ending::failed) {
            completion.cause = control_.threw ? detail::ItemFormat{}.take(rest) : cause_;
            if (control_.threw) completion.results = detail::ItemFormat{}.take(rest);
            completion.status = control_.threw ? 0 : status_;
        }
    }

private:
    void name_shared_arguments(const HeldBatch& work, KernelRequest& request) {
        for (const SharedValue& value : work.shared)
            request.shared.push_back({value.version, value.bytes.extent});
        // Only when the runner is about to build another object, as there may be very many.
        const auto is_new = [this](const SharedValue& value) {
            return in_runner_.emplace(value.version, value.bytes.block).second;
        };
        if (std::ranges::count_if(work.shared, is_new) == 0) return;
        std::erase_if(in_runner_, [&](const auto& value) {
            if (value.second.expired()) request.forgotten.push_back(value.first);
            return value.second.expired();
        });
    }

    void restart() {
        // Or the keeper could kill the new runner for the lease of the old one's batch.
        control_.busy = false;
        failed_start_.reset();
        being_killed_ = false;
        control_.runner_ready = false;
        channels_.to_runner.was_rung();
        in_runner_.clear();
        keeper().ask(runner_);
    }

    void kill() {
        if (!std::exchange(being_killed_, true)) keeper().ask(keeper::Stop{});
    }

    Ending ending_of(const keeper::Exit& exit) {
        if (!exit.is_out_of_memory) return exit.stopped ? Ending::stopped : Ending::failed;
        seen_.peak_bytes = exit.peak_bytes;
        return Ending::out_of_memory;
    }

    std::optional<BatchEnd> runner_ended(const keeper::Exit& exit) {
        const std::string how = describe_end(exit);
        if (!control_.runner_ready) {
            const bool killed = WIFSIGNALED(exit.status) && WTERMSIG(exit.status) == SIGKILL;
            if (exit.stopped || (killed && !std::exchange(killed_in_init_, true))) {
                restart();
            } else {
                failed_start_ =
                    exit;  // each task then fails for this reason, and the next gets a fresh try
            }
            return std::nullopt;
        }
        killed_in_init_ = false;
        std::optional<BatchEnd> end;
        if (running_) {
            watch();
            status_ = exit.status;
            cause_ = WIFEXITED(exit.status) ? "the kernel ended its process with " + how : how;
            end = end_batch(exit.cpu_seconds, ending_of(exit), exit.hindrance);
        }
        restart();
        return end;
    }

    BatchEnd end_batch(Seconds runner_cpu_seconds, std::optional<Ending> death,
                       Hindrance hindrance = {}) {
        running_ = false;
        request_ = {};
        seen_.batch_cpu_seconds = std::max(0.0, runner_cpu_seconds - control_.cpu_at_start);
        BatchEnd end{control_.finished, {}, seen_};
        if (ControlBlock::started_in(control_.cursor) > end.succeeded) {
            const bool failed = control_.threw || death == Ending::failed;
            end.next = failed && !control_.gauge.cancelled ? Ending::failed : Ending::stopped;
            if (death == Ending::out_of_memory && !control_.gauge.cancelled) end.next = death;
        }
        if (const int error = control_.folder_error)
            hindrance = run_folder_hindrance(run_folder_, error);
        if (end.next == Ending::failed && !hindrance.cause.empty()) {
            hinder(hindrance);
            end.next = Ending::stopped;
        }
        return end;
    }

    // The runner reads no clock, so the agent notes when it sees a task start or progress move.
    void watch() {
        const Seconds now = steady_now();
        const std::uint64_t all_ticks = ticks();
        if (const auto started = ControlBlock::started_in(control_.cursor); started > started_) {
            started_ = started;
            seen_.task_start = now;
            ticks_before_task_ = all_ticks;
        }
        const std::uint32_t phase = control_.gauge.phase;
        seen_.phase = Phase::numbered(phase & 0xFFFFU, phase >> 16U);
        seen_.checkpoints = control_.checkpoints;
        seen_.done = control_.gauge.done;
        seen_.total = control_.gauge.total;
        if (!std::isfinite(seen_.done) || !std::isfinite(seen_.total)) seen_.done = seen_.total = 0;
        seen_.batch_points = control_.earlier_progress + seen_.done +
                             static_cast<double>(all_ticks - ticks_before_batch_);
        const double points = seen_.done + static_cast<double>(all_ticks - ticks_before_task_);
        if (std::exchange(seen_.task_points, points) != points) seen_.moved_at = now;
        if (seen_.total == 0) seen_.done = points;
    }

    std::uint64_t ticks() const {
        const auto& counters = control_.gauge.counters;
        const std::size_t used = std::min<std::size_t>(control_.gauge.threads, counters.size());
        std::uint64_t sum = 0;
        for (std::size_t index = 0; index < used; ++index) sum += counters[index].ticks;
        return sum;
    }

    RunnerChannels& channels_;
    ControlBlock& control_;
    std::map<std::uint64_t, std::weak_ptr<const void>> in_runner_;  // shared arguments, by version
    Stored request_;
    std::string run_folder_;
    std::vector<std::string> own_gpus_;
    keeper::StartRunner runner_;                // what the present one was started with
    std::optional<keeper::Exit> failed_start_;  // of the latest runner, if it never became ready
    bool killed_in_init_ = false;               // once may be chance
    bool being_killed_ = false;

    bool running_ = false;
    bool halting_ = false;
    bool halted_ = false;
    StepId step_{};
    Observation seen_;
    std::uint64_t started_ = 0;
    std::uint64_t ticks_before_batch_ = 0;
    std::uint64_t ticks_before_task_ = 0;
    std::size_t results_read_ = 0;
    Seconds kill_at_ = never;
    std::string cause_;
    int status_ = 0;
};

}  // namespace

std::unique_ptr<RunnerHandle> make_kernel_runner(const RunnerParts& parts,
                                                 const WorkerSetup& setup) {
    return std::make_unique<KernelRunnerHandle>(parts, setup);
}

}  // namespace gruppetto
