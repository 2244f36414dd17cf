#include "launch/signals.hpp"

#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <ctime>
#include <optional>
#include <vector>

#include "probes/process_tree.hpp"

namespace gruppetto {
namespace {

Interruptions noted_signals;

bool is_ignored(int signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    return action.sa_handler == SIG_IGN;
}

// Forwards the signal to the calling thread. Threads that the program started earlier do not block
// it, so one of them would otherwise get it.
void send_to_this_thread(int signal) {
    static const pid_t process = getpid();
    static const long thread = syscall(SYS_gettid);
    struct sigaction action {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int caught) { syscall(SYS_tgkill, process, thread, caught); };
    sigaction(signal, &action, nullptr);
}

// Stops parents first, so that none can continue or replace a stopped child. The scan is repeated,
// because a process may have forked meanwhile.
std::vector<pid_t> stop_descendants(pid_t root) {
    std::vector<pid_t> stopped;
    for (bool found = true; found;) {
        found = false;
        for (const ProcessInfo& process : ProcessTree(root).scan()) {
            if (process.state == 'T' || std::ranges::count(stopped, process.pid) > 0) continue;
            kill(process.pid, SIGSTOP);
            stopped.push_back(process.pid);
            found = true;
        }
    }
    return stopped;
}

// The kernel discards the signal where no shell is left to continue this process.
void stop_as_by_ctrl_z() {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    std::signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    send_to_this_thread(SIGTSTP);
}

// Returns none if the user's limit of pending signals leaves no room for a timer.
std::optional<timer_t> make_timer(int signal) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = signal;
    timer_t timer{};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return std::nullopt;
    return timer;
}

}  // namespace

void note_signal(int signal) {
    (signal == SIGUSR1 ? noted_signals.drain : noted_signals.stop) = true;
}

Interruptions& handle_signals() {
    struct sigaction action {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = note_signal;
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
    // A write to a dead peer, or over the file size limit, must fail and not kill. A handler,
    // unlike SIG_IGN, is not inherited by programs that the user's code starts.
    action.sa_handler = [](int) {};
    for (const int signal : {SIGPIPE, SIGXFSZ}) sigaction(signal, &action, nullptr);
    return noted_signals;
}

void forget_watched_signals() {
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGCHLD, SIGHUP}) {
        if (!is_ignored(signal)) std::signal(signal, SIG_DFL);
    }
}

Fd watch_signals(bool job_control) {
    std::vector wanted{SIGINT, SIGTERM, SIGUSR1, SIGCHLD};
    // Under nohup it is ignored, and must stay so.
    if (!is_ignored(SIGHUP)) wanted.push_back(SIGHUP);
    if (job_control && !is_ignored(SIGTSTP)) wanted.push_back(SIGTSTP);
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : wanted) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    for (const int signal : wanted) send_to_this_thread(signal);
    return owned(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch signals");
}

void pause_with_descendants_of(pid_t root) {
    root != 0 ? pause_descendants_during(root, stop_as_by_ctrl_z) : stop_as_by_ctrl_z();
}

void pause_descendants_during(pid_t root, const std::function<void()>& wait) {
    const std::vector<pid_t> stopped = stop_descendants(root);
    wait();
    std::for_each(stopped.rbegin(), stopped.rend(), [](pid_t pid) { kill(pid, SIGCONT); });
}

void continue_this_process_after(Seconds delay) {
    static const std::optional<timer_t> timer = make_timer(SIGCONT);
    itimerspec once{};
    if (delay != never) once.it_value.tv_sec = static_cast<time_t>(std::ceil(delay));
    if (timer) timer_settime(*timer, 0, &once, nullptr);
}

}  // namespace gruppetto
