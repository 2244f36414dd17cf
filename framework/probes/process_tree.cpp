#include "probes/process_tree.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <memory>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {

std::vector<pid_t> all_pids() {
    std::vector<pid_t> pids;
    DIR* folder = opendir("/proc");
    if (folder == nullptr) return pids;
    while (const dirent* entry = readdir(folder)) {
        if (const auto pid = parse_count(entry->d_name)) pids.push_back(static_cast<pid_t>(*pid));
    }
    closedir(folder);
    return pids;
}

// Fields are numbered as in proc(5). The second, the name, may hold spaces and brackets.
std::optional<ProcessInfo> read_process(pid_t pid) {
    const std::string line = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto name_end = line.rfind(") ");
    if (name_end == std::string::npos) return std::nullopt;
    const auto fields = split(std::string_view(line).substr(name_end + 2), ' ');
    const bool is_thread = fields.size() > 38 - 3 && fields[38 - 3] == "-1";
    if (fields.size() < 22 || is_thread) return std::nullopt;
    const auto field = [&](std::size_t number) {
        return parse_count(fields[number - 3]).value_or(0);
    };
    const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));

    // The process's own clock is exact, where these fields count hundredths of a second.
    clockid_t clock{};
    const Seconds own = std::max(clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : 0,
                                 static_cast<double>(field(14) + field(15)) / ticks);
    return ProcessInfo{
        .pid = pid,
        .parent = static_cast<pid_t>(field(4)),
        .state = fields[0].front(),
        .threads = static_cast<unsigned>(field(20)),
        .cpu_seconds = own + static_cast<double>(field(16) + field(17)) / ticks,
        .resident_bytes = field(24) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)),
        .major_faults = field(12) + field(13),
        .birth = field(22)};
}

std::vector<ProcessInfo> ProcessTree::scan() {
    std::unordered_set<pid_t> strangers;
    std::multimap<pid_t, ProcessInfo> by_parent;
    for (const pid_t pid : all_pids()) {
        if (strangers_.contains(pid) || pid == root_) {
            strangers.insert(pid);
        } else if (const auto process = read_process(pid)) {
            by_parent.emplace(process->parent, *process);
        }
    }
    const auto descendants_of = [&](std::vector<pid_t> parents) {
        std::vector<ProcessInfo> found;
        while (!parents.empty()) {
            const auto [first, last] = by_parent.equal_range(parents.back());
            parents.pop_back();
            for (auto child = first; child != last; ++child) {
                found.push_back(child->second);
                parents.push_back(child->second.pid);
            }
            by_parent.erase(first, last);
        }
        return found;
    };
    std::vector<ProcessInfo> family = descendants_of({root_});
    // A process whose parent ended during the scan is neither, and is read again next time.
    std::vector<pid_t> known(strangers.begin(), strangers.end());
    known.push_back(0);
    for (const ProcessInfo& process : descendants_of(known)) strangers.insert(process.pid);
    strangers_ = std::move(strangers);
    return family;
}

void ProcessTree::signal(int number) {
    for (const ProcessInfo& process : scan()) kill(process.pid, number);
}

bool is_stopped_child(pid_t child) {
    siginfo_t change{};
    waitid(P_PID, static_cast<id_t>(child), &change, WSTOPPED | WNOHANG | WNOWAIT);
    return change.si_pid == child;
}

// Each link in /proc/PID/fd has the permissions with which its file was opened. Only those with the
// right name are followed, as others may lead to a file server that hangs.
bool is_open_for_writing(const std::filesystem::path& file,
                         const std::vector<ProcessInfo>& processes) {
    namespace fs = std::filesystem;
    for (const ProcessInfo& process : processes) {
        std::error_code gone;
        fs::directory_iterator link(fmt::format("/proc/{}/fd", process.pid), gone);
        for (; !gone && link != fs::directory_iterator(); link.increment(gone)) {
            std::error_code closed;
            if (fs::read_symlink(*link, closed).filename() != file.filename()) continue;
            const fs::perms mode = fs::symlink_status(*link, closed).permissions();
            if ((mode & fs::perms::owner_write) != fs::perms::none &&
                fs::equivalent(*link, file, closed))
                return true;
        }
    }
    return false;
}

Seconds own_and_children_cpu_seconds() {
    rusage children{};
    getrusage(RUSAGE_CHILDREN, &children);
    return read_clock(CLOCK_PROCESS_CPUTIME_ID) +
           static_cast<Seconds>(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
           static_cast<Seconds>(children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e-6;
}

int shell_exit_code(int status) {
    return WIFSIGNALED(status) ? killed_by_signal + WTERMSIG(status) : WEXITSTATUS(status);
}

std::string describe_exit(int status) {
    if (!WIFSIGNALED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
    return fmt::format("killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace gruppetto
