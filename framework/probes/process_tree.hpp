// The descendants of one process, from /proc. Where that process is a subreaper, they include
// daemons that have left their group and session.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto {

struct ProcessInfo {
    pid_t pid = 0;
    pid_t parent = 0;
    char state = '?';
    unsigned threads = 0;
    Seconds cpu_seconds = 0;  // with that of the children it has waited for
    std::uint64_t resident_bytes = 0;
    std::uint64_t major_faults = 0;  // likewise with its children's
    std::uint64_t birth = 0;         // in clock ticks since the host started

    bool is_stopped() const { return state == 'T' || state == 't'; }
};

std::vector<pid_t> all_pids();
// None if it is gone, or is a thread.
std::optional<ProcessInfo> read_process(pid_t pid);

class ProcessTree {
public:
    explicit ProcessTree(pid_t root) : root_(root) {}

    // Parents come before their children.
    std::vector<ProcessInfo> scan();
    void signal(int number);
    // Drops what it remembers, in case a stranger's id has since been reused.
    void forget() { strangers_.clear(); }

private:
    pid_t root_;
    std::unordered_set<pid_t> strangers_;  // spares reading the whole host's files on each scan
};

// Whether a child of this process is stopped by a signal.
bool is_stopped_child(pid_t child);
// Whether one of the processes has the file open for writing.
bool is_open_for_writing(const std::filesystem::path& file,
                         const std::vector<ProcessInfo>& processes);

// Of this process and the children that it has waited for.
Seconds own_and_children_cpu_seconds();

// How a child ended, from its wait status: "exit status 3", "killed by signal 11 (Segmentation
// fault)".
std::string describe_exit(int status);
// The same as a shell gives it, so that it is alike whether or not one stood in between.
constexpr int killed_by_signal = 128;  // plus its number
int shell_exit_code(int status);

}  // namespace gruppetto
