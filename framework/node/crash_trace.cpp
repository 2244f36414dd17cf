#include "node/crash_trace.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>

#include "probes/backtrace.hpp"

namespace gruppetto {

struct CrashedStack {
    std::atomic<int> signal;  // 0 until a thread has crashed
    std::atomic<bool> is_written;
    std::size_t depth;
    std::array<std::uintptr_t, 48> calls;
    std::size_t maps_size;
    std::array<char, 1U << 20U> maps;  // takes no memory until it is written
};

namespace {

constexpr std::array crash_signals{SIGSEGV, SIGABRT, SIGFPE, SIGBUS, SIGILL};
constexpr unsigned seconds_to_walk_stack = 5;

// All that the signal handler needs.
struct CrashWatch {
    CrashedStack* stack = nullptr;
    pid_t runner = 0;
    std::uintptr_t outermost_frame = 0;
    bool is_past_handler = false;  // in the child that walks the stack
    std::array<struct sigaction, NSIG> earlier_actions{};
} crash_watch;

void copy_maps(CrashedStack& stack) {
    const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (ssize_t got = 0; (got = read(maps, stack.maps.data() + stack.maps_size,
                                      stack.maps.size() - stack.maps_size)) > 0;)
        stack.maps_size += static_cast<std::size_t>(got);
}

_Unwind_Reason_Code note_call(_Unwind_Context* frame, void* /*unused*/) {
    CrashedStack& stack = *crash_watch.stack;
    int was_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (!crash_watch.is_past_handler && was_interrupted == 0) return _URC_NO_REASON;
    if (std::exchange(crash_watch.is_past_handler, true) &&
        (address == 0 || _Unwind_GetCFA(frame) > crash_watch.outermost_frame))
        return _URC_END_OF_STACK;
    // A caller's address is the one to return to, which may belong to its next line.
    stack.calls[stack.depth++] = was_interrupted != 0 ? address : address - 1;
    return stack.depth < stack.calls.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Without a core dump, and past what sanitizers do at an exit.
void end_stack_walker(int /*signal*/) {
    syscall(SYS_exit_group, 0);
}

// No table tells the unwinder how to leave the address 0. But a call has just pushed its caller.
void undo_call_of_null([[maybe_unused]] void* context) {
#ifdef __x86_64__
    if (context == nullptr) return;
    greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    if (registers[REG_RIP] != 0) return;
    crash_watch.stack->calls[crash_watch.stack->depth++] = 0;
    registers[REG_RIP] = *std::bit_cast<const greg_t*>(registers[REG_RSP]) - 1;
    registers[REG_RSP] += static_cast<greg_t>(sizeof(greg_t));
#endif
}

void walk_stack_in_child(void* context) {
    // fork() would run the libraries' fork handlers, and take the heap's locks.
    const auto child = static_cast<pid_t>(syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L));
    if (child != 0) {
        while (child > 0 && waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) continue;
        return;
    }
    struct sigaction give_up {};
    give_up.sa_handler = end_stack_walker;
    give_up.sa_flags = SA_ONSTACK;
    for (const int signal : crash_signals) sigaction(signal, &give_up, nullptr);
    sigaction(SIGALRM, &give_up, nullptr);
    sigprocmask(SIG_SETMASK, &give_up.sa_mask, nullptr);
    alarm(seconds_to_walk_stack);
    copy_maps(*crash_watch.stack);
    undo_call_of_null(context);
    _Unwind_Backtrace(note_call, nullptr);
    end_stack_walker(0);
}

void on_crash(int signal, siginfo_t* cause, void* context) {
    const int error = errno;
    CrashedStack& stack = *crash_watch.stack;
    if (getpid() == crash_watch.runner) {
        if (int none = 0; stack.signal.compare_exchange_strong(none, signal)) {
            stack.depth = stack.maps_size = 0;
            walk_stack_in_child(context);
            stack.is_written = true;
        }
        // Another thread may have crashed first.
        while (stack.signal != 0 && !stack.is_written) poll(nullptr, 0, 1);
    }
    sigaction(signal, &crash_watch.earlier_actions[static_cast<std::size_t>(signal)], nullptr);
    // A fault happens again on return, but a signal that was sent does not.
    const bool will_recur = cause != nullptr && cause->si_code > 0;
    if (!will_recur) raise(signal);
    errno = error;
}

// It only prints a second backtrace, without names, before it lets the signal end the process.
bool is_gfortrans_handler(const struct sigaction& action) {
    Dl_info code{};
    return dladdr(reinterpret_cast<void*>(action.sa_handler), &code) != 0 &&
           std::string_view(code.dli_fname).find("/libgfortran.so") != std::string_view::npos;
}

// So that the handler can run when this thread's own stack has overflowed.
void provide_signal_stack() {
    static std::array<char, 256U << 10U> memory;
    stack_t present{};
    sigaltstack(nullptr, &present);
    if ((present.ss_flags & SS_DISABLE) == 0) return;
    const stack_t ours{memory.data(), 0, memory.size()};
    sigaltstack(&ours, nullptr);
}

}  // namespace

CrashTrace::CrashTrace()
    : stack_(*reinterpret_cast<CrashedStack*>(memory_.reserve(sizeof(CrashedStack)))) {
    memory_.close_descriptor();
}

// Not inlined, as its frame marks where those of the runner begin.
[[gnu::noinline]] void CrashTrace::watch_this_process() {
    crash_watch.stack = &stack_;
    crash_watch.runner = getpid();
    crash_watch.outermost_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    provide_signal_stack();
    struct sigaction action {};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigfillset(&action.sa_mask);
    for (const int signal : crash_signals) {
        struct sigaction& earlier = crash_watch.earlier_actions[static_cast<std::size_t>(signal)];
        sigaction(signal, &action, &earlier);
        if (is_gfortrans_handler(earlier)) earlier.sa_handler = SIG_DFL;
    }
}

void CrashTrace::forget_recovered_signal() {
    if (crash_watch.stack->is_written.exchange(false)) crash_watch.stack->signal = 0;
}

std::string CrashTrace::take(int status) {
    stack_.is_written = false;
    if (const int signal = stack_.signal.exchange(0);
        !WIFSIGNALED(status) || WTERMSIG(status) != signal)
        return "";
    // The runner may have written over these numbers.
    const auto calls = std::span(stack_.calls).first(std::min(stack_.depth, stack_.calls.size()));
    if (!std::ranges::equal(calls, last_calls_)) {
        last_calls_.assign(calls.begin(), calls.end());
        last_description_ = describe_calls(
            calls, {stack_.maps.data(), std::min(stack_.maps_size, stack_.maps.size())});
    }
    return last_description_;
}

}  // namespace gruppetto
