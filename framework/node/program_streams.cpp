// Fortran cannot list its units, but it tells the unit of a file, and /proc lists the open files.
#include "node/program_streams.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <future>
#include <iostream>
#include <map>

#include "base/file.hpp"

namespace gruppetto {
namespace {

constexpr int no_unit = -1;

void flush_fortran_files(int (*find_unit)(const std::string& path)) {
    if (fortran_units.flush == nullptr) return;
    std::error_code gone;
    for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd", gone)) {
        if (!file.is_regular_file(gone)) continue;
        if (const int unit = find_unit(file.path()); unit != no_unit) fortran_units.flush(unit);
    }
}

int unit_of_file(const std::string& path) {
    return fortran_units.unit_of(path.data(), path.size());
}

// It does not wait for a CPU or a disk.
bool thread_is_asleep(long thread) {
    const auto status = try_read_file(fmt::format("/proc/self/task/{}/status", thread));
    return status && status->find("\nState:\tS") != std::string::npos;
}

// If the caller is inside a statement on that unit, it would wait for itself. So another thread
// asks, and is left behind if it stays asleep. It ends when the statement does.
int unit_unless_in_use(const std::string& path) {
    constexpr std::chrono::milliseconds between_looks{10};
    constexpr int most_looks_asleep = 5;
    struct Inquiry {
        std::atomic<long> thread{0};
        std::future<int> unit;
    };
    // Never destroyed, as that would wait for the threads.
    static auto* const inquiries = new std::map<std::string, Inquiry>;
    Inquiry& inquiry = (*inquiries)[path];
    const auto is_open_after = [&](std::chrono::milliseconds patience) {
        return inquiry.unit.valid() &&
               inquiry.unit.wait_for(patience) == std::future_status::timeout;
    };
    if (!is_open_after({})) {
        inquiry.thread = 0;
        inquiry.unit = std::async([&inquiry, path] {
            inquiry.thread = syscall(SYS_gettid);
            return unit_of_file(path);
        });
    }
    for (int looks_asleep = 0; is_open_after(between_looks);) {
        looks_asleep = thread_is_asleep(inquiry.thread) ? looks_asleep + 1 : 0;
        if (looks_asleep == most_looks_asleep) return no_unit;
    }
    return inquiry.unit.get();
}

}  // namespace

FortranUnits fortran_units{};

void flush_c_streams() {
    std::cout.flush();
    std::fflush(nullptr);
}

void flush_before_fork() {
    flush_c_streams();
    flush_fortran_files(unit_of_file);
}

void flush_for_checkpoint() {
    flush_c_streams();
    flush_fortran_files(unit_unless_in_use);
}

}  // namespace gruppetto
