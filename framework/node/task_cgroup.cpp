#include "node/task_cgroup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "probes/cgroup.hpp"
#include "probes/proc_text.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view farms_group = "gruppetto-farm";

bool write_control(const fs::path& file, std::string_view text) {
    const Fd control(open(file.c_str(), O_WRONLY | O_CLOEXEC));
    return control && write(control.get(), text.data(), text.size()) == std::ssize(text);
}

// systemd marks such a group with an attribute, which from version 251 on any user can read.
bool is_delegated(const fs::path& group) {
    const auto is_marked = [&](const char* name) {
        char value = 0;
        return getxattr(group.c_str(), name, &value, 1) == 1 && value == '1';
    };
    return (is_marked("user.delegate") || is_marked("trusted.delegate")) &&
           try_read_file(group / "cgroup.controllers").value_or("").find("memory") !=
               std::string::npos;
}

// Processes may be born there meanwhile, and other keepers do the same.
bool let_children_have_limits(const fs::path& group) {
    constexpr int most_rounds = 10;
    mkdir((group / farms_group).c_str(), 0755);
    for (int round = 0; round < most_rounds; ++round) {
        if (write_control(group / "cgroup.subtree_control", "+memory")) return true;
        const std::string processes = try_read_file(group / "cgroup.procs").value_or("");
        for (const std::string_view process : split(trim(processes), '\n'))
            write_control(group / farms_group / "cgroup.procs", process);
    }
    return false;
}

}  // namespace

std::unique_ptr<TaskCgroup> TaskCgroup::make(std::uint64_t limit) {
    const auto groups =
        cgroup_folders(try_read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup", "memory");
    if (groups.empty()) return nullptr;
    const fs::path& own = groups.back();
    const fs::path delegated = own.filename() == farms_group ? own.parent_path() : own;
    if (!is_delegated(delegated) || !let_children_have_limits(delegated)) return nullptr;
    auto group = std::make_unique<TaskCgroup>(delegated);
    if (!write_control(group->path_ / "memory.max", std::to_string(limit))) return nullptr;
    write_control(group->path_ / "memory.swap.max", "0");
    write_control(group->path_ / "memory.oom.group", "1");
    return group;
}

TaskCgroup::TaskCgroup(const fs::path& delegated)
    : home_(delegated / farms_group),
      path_(delegated / fmt::format("gruppetto-task-{}", getpid())) {
    rmdir(path_.c_str());
    mkdir(path_.c_str(), 0755);
}

TaskCgroup::~TaskCgroup() {
    rmdir(path_.c_str());
}

bool TaskCgroup::enter() const {
    return write_control(path_ / "cgroup.procs", "0");
}

void TaskCgroup::leave() const {
    write_control(home_ / "cgroup.procs", "0");
}

bool TaskCgroup::has_run_out() const {
    const std::string events = try_read_file(path_ / "memory.events").value_or("");
    return number_after(events, "oom") > 0 && number_after(events, "oom_kill") > 0;
}

}  // namespace gruppetto
