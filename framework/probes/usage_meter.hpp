// What keeps a task from computing, from /proc and its cgroup.
#pragma once

#include <filesystem>
#include <map>

#include "model/usage.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {

// The files that count how long a process's cgroup, and each one above it, was throttled.
std::vector<std::filesystem::path> throttle_files(std::string_view proc_cgroup,
                                                  const std::filesystem::path& mount);
// From a cpu.stat of either version of cgroups.
Seconds throttled_seconds(std::string_view cpu_stat);
// How long this thread has used a CPU or waited for one. Time that it was stopped is neither.
Seconds own_time_runnable();

class UsageMeter {
public:
    // A runner that has run earlier tasks is counted from the first look on.
    void begin_task(Seconds now, bool has_new_processes);
    const Usage& look(Seconds now, const std::vector<ProcessInfo>& processes);
    // In place of a look, if all the processes have been asleep since the last.
    const Usage& skip(Seconds now) {
        last_look_ = now;
        return usage_;
    }
    // Read and written by its present processes, to files, pipes and terminals alike.
    double bytes_moved() const { return bytes_moved_; }
    bool has_looked() const { return !waits_.empty(); }

private:
    // Falls are ignored: a process that ends may take its count with it.
    struct Counter {
        double last = unknown;
        float rise_to(double count);
    };

    float throttled_since_last_look(pid_t pid);

    Usage usage_;
    Seconds last_look_ = 0;
    bool counts_from_birth_ = true;
    std::map<pid_t, Seconds> waits_;
    double bytes_moved_ = 0;
    Counter faults_;
    Counter disk_;
    std::map<std::filesystem::path, Counter> throttles_;
};

}  // namespace gruppetto
