#include "launch/supervisor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"
#include "launch/mpirun.hpp"
#include "launch/tether.hpp"
#include "probes/process_tree.hpp"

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

class Supervisor {
public:
    Supervisor(int workers, const Arguments& arguments, Bytes input)
        : handover_{current_environment(), std::move(input)}, signals_(watch_signals()) {
        become_subreaper();
        // Children from before are not ours to end.
        for (const ProcessInfo& process : tree_.scan()) bystanders_.push_back(process.pid);
        Launch launch = plan_mpirun(workers, arguments, handover_.environment);
        set_in(launch.environment, tether_variable, listener_.address());
        start(launch);
    }

    int run() {
        while (mpirun_ != 0 && !master_gone_) step(never);
        if (master_) step(0);
        if (!farewell_ && stops_ == 0) {
            say(connected_ ? "the master died; --resume continues the run"
                           : "mpirun ended before the master started");
        }
        if (farewell_ && !farewell_->ranks_missing) wait_for_mpirun(time_for_clean_exit);
        end_all();
        if (farewell_) return farewell_->code;
        return stops_ > 0 ? exit_code::resumable : exit_code::internal;
    }

private:
    void start(const Launch& launch) {
        Pipe errors = make_pipe();
        std::fflush(nullptr);
        mpirun_ = fork_dependent(SIGTERM);
        if (mpirun_ != 0) {
            errors_ = std::move(errors.read);
            return;
        }
        setsid();  // so that Ctrl-C reaches the supervisor alone
        unblock_all_signals();
        dup2(Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
        dup2(errors.write.get(), STDERR_FILENO);
        execvpe(launch.command[0].c_str(), c_strings(launch.command).data(),
                c_strings(launch.environment).data());
        say(fmt::format("cannot start {}: {}", launch.command[0], errno_text(errno)));
        _exit(exit_code::internal);
    }

    void step(Seconds timeout) {
        std::array<pollfd, 4> watched{{{errors_.get(), POLLIN, 0},
                                       {connected_ ? -1 : listener_.fd(), POLLIN, 0},
                                       {master_.get(), POLLIN, 0},
                                       {signals_.get(), POLLIN, 0}}};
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
    }

    // Once the master has ended, mpirun only complains about the way in which ranks leave.
    void pass_on_errors() {
        std::array<char, 4096> text{};
        const ssize_t size = read(errors_.get(), text.data(), text.size());
        if (size <= 0) {
            errors_ = {};
        } else if (!farewell_ && !master_gone_) {
            std::fwrite(text.data(), 1, static_cast<std::size_t>(size), stderr);
        }
    }

    void hear_master() {
        if (const auto message = receive_message(master_.get())) {
            farewell_ = decode<Farewell>(*message);
        } else {
            master_ = {};
            master_gone_ = true;
        }
    }

    void take_signals() {
        signalfd_siginfo received{};
        while (read(signals_.get(), &received, sizeof received) > 0) {
            const auto signal = static_cast<std::int32_t>(received.ssi_signo);
            if (signal == SIGCHLD) continue;
            if (master_) send_message(master_.get(), encode(signal));
            drain_wanted_ = drain_wanted_ || signal == SIGUSR1;
            if (signal == SIGUSR1) continue;
            // Tools such as timeout(1) send one signal twice; a person who insists takes longer.
            if (stops_++ == 0) first_stop_ = steady_now();
            if (!connected_ || steady_now() - first_stop_ > 1) master_gone_ = true;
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
    TetherListener listener_;
    ProcessTree tree_{getpid()};
    std::vector<pid_t> bystanders_;
    pid_t mpirun_ = 0;
    Fd errors_;
    Fd master_;
    bool connected_ = false;
    bool master_gone_ = false;  // or no longer waited for
    std::optional<Farewell> farewell_;
    bool drain_wanted_ = false;
    int stops_ = 0;
    Seconds first_stop_ = 0;
};

}  // namespace

int supervise(int workers, const Arguments& arguments, Bytes input) {
    // A closed standard stream would be taken by the next file that is opened.
    for (int fd = 0; fd <= STDERR_FILENO;) {
        fd = open("/dev/null", O_RDWR);
        if (fd > STDERR_FILENO) close(fd);
        if (fd < 0) break;
    }
    return Supervisor(workers, arguments, std::move(input)).run();
}

}  // namespace gruppetto
