#include "launch/supervisor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"
#include "launch/mpirun.hpp"
#include "launch/relay.hpp"
#include "launch/requeue.hpp"
#include "launch/tether.hpp"
#include "probes/node_environment.hpp"
#include "probes/process_tree.hpp"
#include "record/stored_run.hpp"
#include "wire/mpi_world.hpp"

namespace gruppetto {
namespace {

constexpr Seconds time_for_clean_exit = 2;
constexpr Seconds time_for_mpirun_to_end = 5;
constexpr Seconds time_for_keepers = 0.5;

Fd watch_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGCHLD}) sigaddset(&signals, signal);
    // Under nohup it is ignored, and must stay so.
    struct sigaction hangup {};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    return owned(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch signals");
}

// Under `srun --pty` only the first task runs the user's shell.
bool is_one_of_many_srun_tasks() {
    const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
    return tasks != nullptr && parse_count(tasks) > 1U && std::getenv("SLURM_PTY_PORT") == nullptr;
}

class Supervisor {
public:
    // `relay` brings signals from another host, if there is one.
    Supervisor(LaunchRequest request, Fd relay)
        : handover_(std::move(request.handover)),
          signals_(watch_signals()),
          relay_(std::move(relay)) {
        become_subreaper();
        // Children from before are not ours to end.
        for (const ProcessInfo& process : tree_.scan()) bystanders_.push_back(process.pid);
        Launch launch = plan_mpirun({.workers = request.workers,
                                     .cpus_per_task = request.cpus_per_task,
                                     .gpus_per_task = request.gpus_per_task},
                                    request.arguments, handover_.environment);
        for (const std::string& warning : launch.warnings) say("warning: " + warning);
        set_in(launch.environment, tether_variable, listener_.address());
        Pipe errors = make_pipe();
        mpirun_ = start_apart(launch.command, launch.environment,
                              open_file("/dev/null", O_RDONLY).get(), errors.write.get());
        errors_ = std::move(errors.read);
    }

    int run() {
        while (mpirun_ != 0 && !master_gone_) step(never);
        while (master_ && readable(master_.get())) step(0);
        if (!will_.ended && stops_ == 0) {
            say(connected_ ? "the master died; --resume continues the run"
                           : "mpirun ended before the master started");
        }
        if (stops_ > 0) consider_requeue();
        if (!will_.ranks_missing) wait_for_mpirun(time_for_clean_exit);
        end_all();
        if (!will_.unclosed_run.empty()) open_and_mend(will_.unclosed_run);
        consider_requeue();
        return !will_.ended && stops_ > 0 ? exit_code::resumable : will_.code;
    }

private:
    void step(Seconds timeout) {
        std::array<pollfd, 5> watched{{{errors_.get(), POLLIN, 0},
                                       {connected_ ? -1 : listener_.fd(), POLLIN, 0},
                                       {master_.get(), POLLIN, 0},
                                       {signals_.get(), POLLIN, 0},
                                       {relay_.get(), POLLIN, 0}}};
        wait_for_any(watched, timeout);
        if (watched[2].revents != 0) hear_master();
        if (watched[0].revents != 0) pass_on_errors();
        if (watched[1].revents != 0) {
            master_ = listener_.accept_master(handover_);
            connected_ = static_cast<bool>(master_);
            if (connected_) handover_ = {};
            if (connected_ && drain_wanted_) send_message(master_.get(), encode(SIGUSR1));
        }
        if (watched[3].revents != 0) take_signals();
        if (watched[4].revents != 0) hear_relay();
    }

    // Once the master has ended, mpirun only complains about the way in which ranks leave.
    void pass_on_errors() {
        std::array<char, 4096> text{};
        const ssize_t size = read(errors_.get(), text.data(), text.size());
        if (size <= 0) {
            errors_ = {};
        } else if (!will_.ended && !master_gone_ && stops_ == 0) {
            std::fwrite(text.data(), 1, static_cast<std::size_t>(size), stderr);
        }
    }

    void hear_master() {
        if (const auto message = receive_message(master_.get())) {
            will_ = decode<Will>(*message);
            // Slurm's signal is followed by a kill, perhaps before the ranks have ended.
            if (will_.end.cause == RunEnd::Cause::signal) consider_requeue();
        } else {
            master_ = {};
            master_gone_ = true;
        }
    }

    void consider_requeue() {
        if (std::exchange(requeue_considered_, true)) return;
        RunEnd end = will_.end;
        // The signal can kill the master before it has told of it.
        if (stops_ > 0 && !will_.ended && end.cause == RunEnd::Cause::finished)
            end.cause = RunEnd::Cause::signal;
        requeue_if_worthwhile(end, current_environment());
    }

    void hear_relay() {
        const auto message = receive_message(relay_.get());
        if (!message) relay_ = {};
        pass_on(message ? decode<std::int32_t>(*message) : SIGTERM);
    }

    void pass_on(std::int32_t signal) {
        if (master_) send_message(master_.get(), encode(signal));
        drain_wanted_ = drain_wanted_ || signal == SIGUSR1;
        if (signal == SIGUSR1) return;
        // Tools such as timeout(1) send one signal twice; a person who insists takes longer.
        if (stops_++ == 0) first_stop_ = steady_now();
        if (!connected_ || steady_now() - first_stop_ > 1) master_gone_ = true;
    }

    void take_signals() {
        signalfd_siginfo received{};
        while (read(signals_.get(), &received, sizeof received) > 0) {
            const auto signal = static_cast<std::int32_t>(received.ssi_signo);
            if (signal != SIGCHLD) pass_on(signal);
        }
        for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) > 0;) {
            if (ended == mpirun_) mpirun_ = 0;
        }
    }

    void wait_for_mpirun(Seconds patience) {
        const Seconds deadline = steady_now() + patience;
        while (mpirun_ != 0 && steady_now() < deadline) step(deadline - steady_now());
    }

    // mpirun goes last and by its own hand if it can, because it removes the ranks' shared memory.
    void end_all() {
        if (mpirun_ != 0 && connected_) {
            for (const ProcessInfo& process : tree_.scan()) {
                if (process.parent == mpirun_) kill(process.pid, SIGKILL);
            }
            wait_for_mpirun(1);
        }
        if (mpirun_ != 0) kill(mpirun_, SIGTERM);
        wait_for_mpirun(time_for_mpirun_to_end);

        const Seconds start = steady_now();
        for (std::vector<pid_t> left = leftovers(); !left.empty(); left = leftovers()) {
            const Seconds waited = steady_now() - start;
            if (waited > time_for_keepers + time_for_mpirun_to_end) return;
            for (const pid_t pid : left) kill(pid, waited > time_for_keepers ? SIGKILL : SIGCONT);
            step(0.01);
        }
    }

    std::vector<pid_t> leftovers() {
        tree_.forget();
        std::vector<pid_t> left;
        for (const ProcessInfo& process : tree_.scan()) {
            const auto is_bystander = [&](pid_t pid) {
                return std::count(bystanders_.begin(), bystanders_.end(), pid) > 0;
            };
            if (is_bystander(process.parent)) bystanders_.push_back(process.pid);
            if (!is_bystander(process.pid)) left.push_back(process.pid);
        }
        return left;
    }

    Handover handover_;
    Fd signals_;
    Fd relay_;
    TetherListener listener_;
    ProcessTree tree_{getpid()};
    std::vector<pid_t> bystanders_;
    pid_t mpirun_ = 0;
    Fd errors_;
    Fd master_;
    bool connected_ = false;
    bool master_gone_ = false;  // or no longer waited for
    Will will_;
    bool requeue_considered_ = false;
    bool drain_wanted_ = false;
    int stops_ = 0;
    Seconds first_stop_ = 0;
};

}  // namespace

int supervise(const Options& options, const Arguments& arguments, Bytes input) {
    // A closed standard stream would be taken by the next file that is opened.
    for (int fd = 0; fd <= STDERR_FILENO;) {
        fd = open("/dev/null", O_RDWR);
        if (fd > STDERR_FILENO) close(fd);
        if (fd < 0) break;
    }
    if (is_one_of_many_srun_tasks()) {
        const char* rank = std::getenv("SLURM_PROCID");
        if (rank != nullptr && std::string_view(rank) != "0") return exit_code::success;
        throw UsageError(fmt::format(
            "srun has started several tasks without MPI, and each would be a farm of its own; "
            "leave srun out, or give it --mpi={}",
            mpi_world::stack() == mpi_world::Stack::mpich ? "pmi2" : "pmix"));
    }
    LaunchRequest request{options.workers,
                          options.cpus_per_task,
                          options.gpus_per_task,
                          arguments,
                          {current_environment(), std::move(input)}};
    const auto allocation = Allocation::of(request.handover.environment);
    if (allocation && !allocation->on_a_node) return relay(request, *allocation, watch_signals());
    return Supervisor(std::move(request), {}).run();
}

std::optional<int> supervise_if_relayed() {
    if (std::getenv(relay_variable) == nullptr) return std::nullopt;
    Fd relay(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    const auto message = receive_message(relay.get());
    if (!message) return exit_code::internal;
    auto request = decode<LaunchRequest>(*message);
    Environment& environment = request.handover.environment;
    environment = on_this_node(environment, current_environment());
    return Supervisor(std::move(request), std::move(relay)).run();
}

}  // namespace gruppetto
