// Finds the MPI call in which the main thread waits, from that thread's stack.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "base/awake_clock.hpp"
#include "base/file.hpp"
#include "wire/mpi/mpi_world.hpp"

namespace gruppetto::mpi_world {
namespace {

std::array<void*, 64> main_frames{};
std::atomic<int> main_depth{0};

void trace_main_thread(int /*signal*/) {
    main_depth = backtrace(main_frames.data(), static_cast<int>(main_frames.size()));
}

bool main_thread_is_running() {
    const std::string status = try_read_file("/proc/self/stat").value_or("");
    const auto name_end = status.rfind(") ");
    return name_end != std::string::npos && status[name_end + 2] == 'R';
}

}  // namespace

std::optional<std::string> call_of_main_thread() {
    constexpr Seconds patience = 1;
    // MPI spins while it waits. A thread that sleeps is left alone, as a signal would wake it.
    if (!main_thread_is_running()) return std::nullopt;
    // The first call loads the unwinder, which a signal handler must not do.
    backtrace(main_frames.data(), 1);
    struct sigaction action {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = trace_main_thread;
    sigaction(SIGURG, &action, nullptr);
    syscall(SYS_tgkill, getpid(), getpid(), SIGURG);
    for (AwakeClock clock; main_depth == 0 && clock.now() < patience;) sleep_for(0.001);

    // From the outermost frame on, as one MPI call may use another.
    for (auto depth = static_cast<std::size_t>(main_depth.load()); depth > 0; --depth) {
        Dl_info place{};
        if (dladdr(main_frames.at(depth - 1), &place) == 0 || place.dli_sname == nullptr) continue;
        std::string_view name = place.dli_sname;
        if (name.starts_with('P')) name.remove_prefix(1);  // the profiling interface's alias
        if (name.starts_with("MPI_")) return std::string(name);
    }
    return std::nullopt;
}

}  // namespace gruppetto::mpi_world
