#include "node/keeper_process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <set>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/process.hpp"
#include "base/socket.hpp"
#include "base/waiting.hpp"

#include "node/command_task.hpp"
#include "node/crash_trace.hpp"
#include "node/duty_cycle.hpp"
#include "node/farm_trouble.hpp"
#include "node/kernel_runner.hpp"
#include "node/lease_watch.hpp"
#include "node/rank_launch.hpp"
#include "node/slow_cpu.hpp"
#include "probes/gpus.hpp"
#include "probes/process_state.hpp"
#include "probes/process_tree.hpp"
#include "probes/speed_probe.hpp"

namespace gruppetto {
namespace {

// `tee >(gzip > f)` may still be writing when its shell has ended.
constexpr Seconds time_for_leftovers = 2;
constexpr Seconds time_to_terminate = 1;

// Slurm signals a job's processes one by one, tasks and keepers alike. A task that ends of such a
// signal was interrupted, whatever its exit status says.
constexpr std::array slurms_signals{SIGTERM, SIGUSR1};
constexpr Seconds time_for_slurms_signal = 0.25;

bool died_of_such_a_signal(int status) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    return std::count(slurms_signals.begin(), slurms_signals.end(), signal) > 0;
}

Seconds children_cpu_seconds() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return static_cast<Seconds>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           static_cast<Seconds>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

class KeeperProcess {
public:
    KeeperProcess(RunnerChannels& channels, Fd socket, const std::function<void()>& init)
        : channels_(channels), socket_(std::move(socket)), init_(init), tree_(getpid()) {
        // Its own group: mpirun's kill of the agent's group must leave it time to clean up. Not its
        // own session, which Linux schedules apart, so that a runner could not yield to its agent.
        setpgid(0, 0);
        ioctl(Fd(open("/dev/tty", O_RDWR | O_CLOEXEC)).get(), TIOCNOTTY);
        become_subreaper();
        const Fd null = open_file("/dev/null", O_RDONLY);
        dup2(null.get(), STDIN_FILENO);
        dup2(channels.out.write.get(), STDOUT_FILENO);
        dup2(channels.err.write.get(), STDERR_FILENO);
        std::signal(SIGCHLD, SIG_DFL);
        sigset_t signals;
        sigfillset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        sigemptyset(&signals);
        sigaddset(&signals, SIGCHLD);
        if (in_slurm_) {
            for (const int signal : slurms_signals) sigaddset(&signals, signal);
        }
        child_signals_ = owned(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "no signalfd");
    }

    void serve() {
        while (socket_ || phase_ != Phase::idle) {
            std::array<pollfd, 2> watched{
                {{socket_.get(), POLLIN, 0}, {child_signals_.get(), POLLIN, 0}}};
            // The next task is often microseconds away, and an idle core is slow to wake.
            const bool spins = phase_ == Phase::idle && spinner_.spin();
            wait_for_any(watched, spins ? 0 : next_deadline() - steady_now());
            slow_cpu_.keep_time(steady_now());
            watch_lease(steady_now());
            if (watched[1].revents != 0) reap();
            if (watched[0].revents != 0) take_request();
            keep_time(steady_now());
        }
        std::error_code gone;
        if (!settings_.scratch.empty()) std::filesystem::remove_all(settings_.scratch, gone);
    }

private:
    enum class Phase { idle, preparing, running, lingering, terminating, killing };

    void take_request() {
        const auto message = receive_message(socket_.get());
        if (!message) {
            socket_ = {};
            return stop(Phase::killing);
        }
        std::visit(
            Overloaded{[&](const keeper::Configure& settings) { configure(settings); },
                       [&](keeper::RunCommand&& run) { begin_command(std::move(run)); },
                       [&](const keeper::StartRunner& runner) { begin_runner(runner); },
                       [&](const keeper::RunProbe& probe) { run_probe(probe.length); },
                       [&](const keeper::RunLongProbe&) { begin([&] { return fork_probe(); }); },
                       [&](const keeper::Stop&) { stop(Phase::terminating); }},
            decode<keeper::Request>(*message));
    }

    void configure(const keeper::Configure& settings) {
        settings_ = settings;
        replace_environment(settings.setup.run.environment);
        if (!spawner_) {
            duty_cycle_ = DutyCycle(settings.setup.injections, steady_now());
            slow_cpu_ = SlowCpu(settings.setup.injections, steady_now());
            channels_.control.slow_cpu_outcome = slow_cpu_.outcome();
            slow_cpu_.keep_time(steady_now());
        }
        spawner_.emplace(settings.setup, settings.scratch);
    }

    void reset(Seconds asked_at) {
        spinner_.end_wait();
        exit_ = {};
        folder_.clear();
        channels_.control.being_stopped = false;
        lease_.begin(asked_at);
        cpu_before_ = children_cpu_seconds();
        // A task may have changed these flags, which all tasks share.
        fcntl(STDOUT_FILENO, F_SETFL, 0);
        fcntl(STDERR_FILENO, F_SETFL, 0);
    }

    void enter_workdir() const {
        const std::string& workdir = settings_.setup.run.workdir;
        if (chdir(workdir.c_str()) != 0) throw_errno("cannot enter " + workdir);
    }

    void run(pid_t child) {
        child_ = child;
        enter(Phase::running, never);
        child_seen_running_at_ = steady_now();
    }

    void begin(const auto& start) {
        reset(steady_now());
        finish_if_it_throws([&] {
            enter_workdir();
            run(start());
        });
    }

    void begin_command(keeper::RunCommand command) {
        reset(command.asked_at);
        finish_if_it_throws([&] {
            enter_workdir();
            command_.emplace(std::move(command), settings_.setup.run.run_folder, channels_.control);
            enter(Phase::preparing, never);
        });
        if (phase_ == Phase::preparing) spawn_if_prepared();
    }

    void spawn_if_prepared() {
        if (command_->is_preparing()) return;
        if (exit_.stopped) return finish();
        finish_if_it_throws([&] {
            run(command_->spawn(*spawner_));
            folder_ = spawner_->folder();
        });
    }

    void finish_if_it_throws(const auto& step) {
        try {
            return step();
        } catch (const FarmTrouble& trouble) {
            exit_.hindrance = trouble.hindrance();
        } catch (const std::system_error& error) {
            (is_systems_fault(error.code().value()) ? exit_.hindrance.cause : exit_.failure) =
                error.what();
        } catch (const std::exception& error) {
            exit_.failure = error.what();
        }
        finish();
    }

    void begin_runner(const keeper::StartRunner& runner) {
        begin([&] {
            if (!crash_trace_) crash_trace_.emplace();
            const auto start = [&] { return fork_runner(runner.gpus); };
            return runner.memory > 0 ? runners_guard_.emplace(runner.memory).start(start) : start();
        });
    }

    pid_t fork_runner(const std::vector<std::string>& gpus) {
        const pid_t runner = fork_dependent(SIGKILL);
        if (runner != 0) return runner;
        socket_ = {};
        child_signals_ = {};
        setpgid(0, 0);
        unblock_all_signals();
        if (!gpus.empty()) {
            Environment environment = settings_.setup.run.environment;
            confine_to_gpus(environment, gpus, settings_.setup.run.environment);
            replace_environment(environment);
        }
        crash_trace_->watch_this_process();
        run_kernels(channels_, settings_.setup, init_);
    }

    pid_t fork_probe() {
        const pid_t probe = fork_dependent(SIGKILL);
        if (probe != 0) return probe;
        setpgid(0, 0);
        run_probe(Probe::long_length);
        _exit(exit_code::success);
    }

    void run_probe(Seconds length) {
        channels_.control.probe = probe_.run(length);
        channels_.control.has_probe = true;
        channels_.tell_agent();
    }

    // Without `is_first`, the task's processes may have had a signal from elsewhere.
    void stop(Phase how, bool is_first = true) {
        if (phase_ == Phase::idle || phase_ >= how) return;
        if (phase_ == Phase::preparing) {
            exit_.stopped = true;
            return command_->give_up();
        }
        if (lease_has_ended()) how = Phase::killing;  // the task may run elsewhere by now
        channels_.control.being_stopped = true;
        // What a command has left running past its lease may be part of its work.
        exit_.stopped = exit_.stopped || child_ != 0 || lease_has_ended();
        exit_.killed = how == Phase::killing;
        tree_.forget();
        if (how == Phase::terminating && child_ != 0 && command_ && command_->restarts())
            return ask_for_restart_files(is_first);
        signal_all(how == Phase::killing ? SIGKILL : SIGTERM);
        signal_all(SIGCONT);
        enter(how, how == Phase::killing ? time_for_task_to_die : time_to_terminate);
    }

    void ask_for_restart_files(bool is_first) {
        signal_all(SIGSTOP);
        command_->look_before_stop(tree_, is_first);
        for (const ProcessInfo& process : tree_.scan()) {
            if (!command_->spares_launchers() || !is_mpi_launcher(process.pid))
                kill(process.pid, SIGTERM);
        }
        signal_all(SIGCONT);
        enter(Phase::terminating, std::max(command_->grace(), time_to_terminate));
    }

    // The group first, which is atomic; then those that have left it.
    void signal_all(int signal) {
        if (child_ != 0) kill(-child_, signal);
        for (const ProcessInfo& process : tree_.scan()) {
            if (child_ == 0 || getpgid(process.pid) != child_) kill(process.pid, signal);
        }
    }

    // Only the first signal of each kind stops a task, or a task that signals its parent would be
    // run for ever.
    void take_signals() {
        signalfd_siginfo signal{};
        while (read(child_signals_.get(), &signal, sizeof signal) > 0) {
            if (signal.ssi_signo != SIGCHLD && signals_seen_.insert(signal.ssi_signo).second)
                stop(Phase::terminating, false);
        }
    }

    void reap() {
        take_signals();
        int status = 0;
        pid_t ended = 0;
        rusage usage{};
        while ((ended = wait4(-1, &status, WNOHANG, &usage)) > 0) {
            exit_.peak_bytes =
                std::max(exit_.peak_bytes, static_cast<std::uint64_t>(usage.ru_maxrss) << 10U);
            if (ended != child_) continue;
            exit_.status = status;
            if (in_slurm_ && phase_ == Phase::running && died_of_such_a_signal(status)) {
                const Seconds deadline = steady_now() + time_for_slurms_signal;
                while (!exit_.stopped && readable(child_signals_.get(), deadline - steady_now()))
                    take_signals();
            }
            child_ = 0;
            if (phase_ != Phase::running) continue;
            enter(Phase::lingering, settings_.setup.run.kernels ? 0 : time_for_leftovers);
        }
        if (ended < 0 && phase_ > Phase::preparing) finish();
    }

    bool lease_has_ended() const {
        return channels_.control.busy && steady_now() > channels_.control.lease_until;
    }

    void watch_lease(Seconds now) {
        if (phase_ == Phase::idle) return;
        const Seconds lease_end = channels_.control.lease_until;
        if (std::exchange(lease_seen_, lease_end) != lease_end) lease_renewed_at_ = now;
        const bool farm_is_stopped = now - lease_renewed_at_ > LeaseWatch::period / 2 &&
                                     read_process(getppid()).value_or(ProcessInfo{}).is_stopped() &&
                                     state_of(settings_.setup.run.master) == ProcessState::stopped;
        const Seconds pause = lease_.look(now, lease_end, farm_is_stopped);
        deadline_ += pause;
        if (command_ || child_ == 0 || paused_ || pause > 0 || !is_stopped_child(child_))
            child_seen_running_at_ = now;
    }

    void keep_time(Seconds now) {
        using Verdict = LeaseWatch::Verdict;
        if (phase_ == Phase::idle) return;
        const Verdict verdict = channels_.control.busy ? lease_.verdict() : Verdict::run;
        // The agent may have renewed the lease and started a batch since the verdict.
        const bool is_doomed = verdict == Verdict::kill || phase_ == Phase::terminating;
        if (is_doomed && lease_has_ended()) stop(Phase::killing);
        if (phase_ == Phase::preparing) {
            if (exit_.stopped || !lease_has_ended()) spawn_if_prepared();
            return;
        }
        if (is_over_its_memory(now)) stop(Phase::killing);
        // A frozen runner would hold its task for ever. A command is the user's to stop.
        if (now - child_seen_running_at_ > settings_.setup.run.timing.lost_after)
            signal_all(SIGCONT);
        if (phase_ == Phase::killing) signal_all(SIGKILL);  // one may have forked meanwhile
        const bool held = verdict == Verdict::hold && phase_ < Phase::terminating;
        const bool pause = held || (phase_ == Phase::running && duty_cycle_.paused(now));
        // Again and again while it is held, as whoever continues the job reaches the task too.
        if (pause != paused_ || (held && lease_has_ended())) signal_all(pause ? SIGSTOP : SIGCONT);
        paused_ = pause;
        if (now < deadline_) return;
        if (phase_ == Phase::killing) return finish();
        exit_.ended_leftovers = exit_.ended_leftovers || phase_ == Phase::lingering;
        stop(phase_ == Phase::lingering ? Phase::terminating : Phase::killing);
    }

    // An idle runner is left alone, or one whose Options::init is too large would restart for ever.
    bool is_over_its_memory(Seconds now) {
        if (command_) return command_->is_over_its_memory(now, tree_);
        return runners_guard_ && channels_.control.busy && runners_guard_->look(now, tree_);
    }

    Seconds next_look_at_memory(Seconds now) const {
        constexpr Seconds between_looks_for_batch = 0.025;
        if (command_) return command_->next_look();
        if (!runners_guard_) return never;
        return std::max(runners_guard_->next_look(),
                        channels_.control.busy ? now : now + between_looks_for_batch);
    }

    Seconds next_deadline() const {
        const Seconds now = steady_now();
        if (phase_ == Phase::idle) return never;
        if (phase_ == Phase::killing || phase_ == Phase::preparing) return now + 0.01;
        // A runner starts batches without the keeper, so the lease is watched even while none runs.
        const Seconds lease = std::max<Seconds>(channels_.control.lease_until, now + 0.02);
        // All keepers of a host look at the same moments, which wakes its CPUs less often.
        const Seconds next_look = (std::floor(now / LeaseWatch::period) + 1) * LeaseWatch::period;
        return std::min(
            {deadline_, lease, next_look, duty_cycle_.next_change(now), next_look_at_memory(now)});
    }

    void enter(Phase phase, Seconds time_allowed) {
        phase_ = phase;
        deadline_ = steady_now() + time_allowed;
    }

    void look_for_cause() {
        if (exit_.stopped || !exit_.hindrance.cause.empty()) return;
        if (exit_.status != 0) {
            // A task that meets a full TMPDIR again and again may be what fills it.
            constexpr std::uint32_t most_excused = 2;
            const std::string scratch =
                !command_ || command_->assign().number <= most_excused ? settings_.scratch : "";
            exit_.hindrance =
                find_full_disk(settings_.setup.run.run_folder, scratch).value_or(Hindrance{});
        } else if (!folder_.empty() && folder_has_vanished(folder_)) {
            exit_.failure = folder_is_gone;
        }
    }

    void finish() {
        look_for_cause();
        if (command_) command_->end(exit_);
        command_.reset();
        if (runners_guard_) runners_guard_->report_in(exit_);
        runners_guard_.reset();
        if (crash_trace_) exit_.backtrace = crash_trace_->take(exit_.status);
        enter(Phase::idle, never);
        child_ = 0;
        paused_ = false;
        exit_.cpu_seconds = children_cpu_seconds() - cpu_before_;
        if (socket_) send_message(socket_.get(), encode(exit_));
    }

    RunnerChannels& channels_;
    Fd socket_;
    const std::function<void()>& init_;
    ProcessTree tree_;
    bool in_slurm_ = std::getenv("SLURM_JOB_ID") != nullptr;
    Fd child_signals_;
    Spinner spinner_;
    std::set<std::uint32_t> signals_seen_;
    keeper::Configure settings_;
    std::optional<CommandSpawner> spawner_;
    DutyCycle duty_cycle_;
    SlowCpu slow_cpu_;
    SpeedProbe probe_;

    Phase phase_ = Phase::idle;
    Seconds deadline_ = never;
    LeaseWatch lease_;
    Seconds lease_seen_ = 0;
    Seconds lease_renewed_at_ = 0;
    pid_t child_ = 0;
    std::optional<CommandTask> command_;
    std::optional<MemoryGuard> runners_guard_;
    std::optional<CrashTrace> crash_trace_;
    std::string folder_;  // the command's {out}, if it has one
    Seconds child_seen_running_at_ = 0;
    bool paused_ = false;
    Seconds cpu_before_ = 0;
    keeper::Exit exit_;
};

}  // namespace

void keep_tasks(NodeChannels& node, std::vector<Fd> descriptors,
                const std::function<void()>& init) {
    try {
        RunnerChannels channels(node, descriptors);
        KeeperProcess(channels, std::move(descriptors.back()), init).serve();
    } catch (...) {
        ProcessTree(getpid()).signal(SIGKILL);
        _exit(exit_code::internal);
    }
    _exit(exit_code::success);
}

}  // namespace gruppetto
