#include "probes/usage_meter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/text.hpp"
#include "probes/cgroup.hpp"
#include "probes/proc_text.hpp"

namespace gruppetto {
namespace {

std::string process_file(pid_t pid, std::string_view name) {
    return try_read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

void add_measured(float& sum, double more) {
    if (!std::isnan(more)) sum = std::fmax(sum, 0.0F) + static_cast<float>(more);
}

}  // namespace

std::vector<std::filesystem::path> throttle_files(std::string_view proc_cgroup,
                                                  const std::filesystem::path& mount) {
    std::vector<std::filesystem::path> files = cgroup_folders(proc_cgroup, mount, "cpu");
    for (std::filesystem::path& file : files) file /= "cpu.stat";
    return files;
}

Seconds throttled_seconds(std::string_view cpu_stat) {
    return std::fmax(number_after(cpu_stat, "throttled_usec") * 1e-6,
                     number_after(cpu_stat, "throttled_time") * 1e-9);
}

Seconds own_time_runnable() {
    const std::string times = try_read_file("/proc/thread-self/schedstat").value_or("");
    return (number_at(times, 0) + number_at(times, 1)) * 1e-9;
}

float UsageMeter::Counter::rise_to(double count) {
    const double rise = std::isnan(last) ? 0 * count : std::max(count - last, 0.0);
    last = std::fmax(last, count);
    return static_cast<float>(rise);
}

void UsageMeter::begin_task(Seconds now, bool has_new_processes) {
    usage_ = {};
    last_look_ = now;
    counts_from_birth_ = has_new_processes;
    waits_.clear();
    throttles_.clear();
    faults_ = disk_ = {has_new_processes ? 0 : unknown};
}

const Usage& UsageMeter::look(Seconds now, const std::vector<ProcessInfo>& processes) {
    if (processes.empty()) return usage_;
    const Seconds passed = now - std::exchange(last_look_, now);
    std::map<pid_t, Seconds> waits;
    Seconds longest_wait = unknown;
    double faults = 0;
    double disk = 0;
    usage_.resident_bytes = 0;
    bytes_moved_ = 0;
    for (const ProcessInfo& process : processes) {
        usage_.resident_bytes += process.resident_bytes;
        faults += static_cast<double>(process.major_faults);
        const std::string io = process_file(process.pid, "io");
        disk += number_after(io, "read_bytes:") + number_after(io, "write_bytes:");
        bytes_moved_ += std::fmax(number_after(io, "rchar:") + number_after(io, "wchar:"), 0);
        const Seconds wait = waits[process.pid] =
            number_at(process_file(process.pid, "schedstat"), 1) * 1e-9;
        const Seconds before =
            waits_.try_emplace(process.pid, counts_from_birth_ ? 0 : wait).first->second;
        longest_wait = std::fmax(longest_wait, wait - before);
    }
    waits_ = std::move(waits);
    counts_from_birth_ = true;
    // The kernel keeps no count of these two, so the state at each look stands for the time before
    // it.
    const auto time_in = [&](char state) {
        const auto is_in = [&](const ProcessInfo& process) { return process.state == state; };
        return std::any_of(processes.begin(), processes.end(), is_in) ? passed : 0;
    };
    add_measured(usage_.blocked_seconds, time_in('D'));
    add_measured(usage_.stopped_seconds, time_in('T'));
    add_measured(usage_.queue_seconds, longest_wait);
    add_measured(usage_.major_faults, faults_.rise_to(faults));
    add_measured(usage_.disk_bytes, disk_.rise_to(disk));
    add_measured(usage_.throttled_seconds, throttled_since_last_look(processes.back().pid));
    return usage_;
}

float UsageMeter::throttled_since_last_look(pid_t pid) {
    float most = unmeasured;
    for (const auto& file : throttle_files(process_file(pid, "cgroup"), "/sys/fs/cgroup"))
        most = std::fmax(
            most, throttles_[file].rise_to(throttled_seconds(try_read_file(file).value_or(""))));
    return most;
}

}  // namespace gruppetto
