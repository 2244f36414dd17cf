#include "launch/early_threads.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/float_environment.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "probes/proc_text.hpp"

namespace gruppetto {
namespace {

std::uintptr_t from_hex(std::string_view text) {
    return std::strtoull(std::string(text).c_str(), nullptr, 16);
}

// Lines begin with START-END and the permissions, of which the last is `s` for shared memory.
bool is_shared_memory(std::uintptr_t address) {
    const std::string maps = try_read_file("/proc/self/maps").value_or("");
    return std::ranges::any_of(split(maps, '\n'), [&](std::string_view line) {
        const auto words = words_in(line);
        return words.size() > 1 && words[1].ends_with('s') && from_hex(words[0]) <= address &&
               address < from_hex(split(words[0], '-').back());
    });
}

// If every other thread waits, with no time limit, on a futex that no other process can wake,
// returns their counts of context switches. Otherwise returns nothing. The same counts twice in a
// row mean a deadlock.
std::string endless_waits() {
    std::string switches;
    std::error_code unreadable;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
        if (thread.path().filename() == std::to_string(syscall(SYS_gettid))) continue;
        // The call's number, and then its arguments: address, operation, value, time limit.
        const std::string call = try_read_file(thread.path() / "syscall").value_or("");
        const auto words = words_in(call);
        if (words.size() < 5 || words[0] != std::to_string(SYS_futex) || words[4] != "0x0" ||
            is_shared_memory(from_hex(words[1]))) {
            return "";
        }
        const std::string status = try_read_file(thread.path() / "status").value_or("");
        switches += fmt::format("{} ", number_after(status, "voluntary_ctxt_switches:"));
    }
    return switches;
}

void watch_for_deadlock() {
    const FloatEnvironment floats(FloatsOf::library);
    block_all_signals();
    for (std::string before;;) {
        sleep_for(1);
        const std::string now = endless_waits();
        if (!now.empty() && now == before) break;
        before = now;
    }
    // Not through stdio, whose lock a waiting thread may hold.
    dprintf(STDERR_FILENO,
            "gruppetto: the kernel would wait for ever, as a runner has no thread that was started "
            "before Farm; start such threads in Options::init\n");
    _exit(exit_code::internal);
}

unsigned other_threads() {
    const std::string status = try_read_file("/proc/self/status").value_or("");
    return static_cast<unsigned>(std::fmax(number_after(status, "Threads:"), 1)) - 1;
}

}  // namespace

unsigned end_restartable_threads() {
    if (other_threads() == 0) return 0;
    // GCC's OpenMP would wait in a runner for its old threads.
    constexpr int omp_pause_soft = 1;  // keeps the settings
    if (void* const pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all"))
        reinterpret_cast<int (*)(int)>(pause)(omp_pause_soft);
    // Libraries with a fork handler end their threads on a fork, so make one.
    const pid_t child = fork_dependent(SIGKILL);
    if (child == 0) _exit(exit_code::success);
    waitpid(child, nullptr, 0);
    return other_threads();
}

void warn_of_early_threads(unsigned count, std::string_view fork, std::string_view init) {
    if (count == 0) return;
    say(
        fmt::format("warning: kernels run without the {} that started before {}; start any that "
                    "they need in {}",
                    counted(count, "thread"), fork, init));
}

std::function<void()> with_deadlock_watch(std::function<void()> init, unsigned early_threads) {
    if (early_threads == 0) return init;
    return [init = std::move(init)] {
        std::thread(watch_for_deadlock).detach();
        if (init) init();
    };
}

}  // namespace gruppetto
