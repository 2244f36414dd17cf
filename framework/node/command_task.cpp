#include "node/command_task.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/waiting.hpp"
#include "probes/host.hpp"

namespace gruppetto {
namespace {

// NFS keeps what it knows of a folder for up to a minute.
constexpr Seconds patience_for_inputs = 150;
constexpr std::size_t most_inputs_at_a_glance = 32;

// Opening the folder above makes a client of NFS ask the server again, and so forget a folder of
// that name which has been replaced.
bool is_in_sight(const std::filesystem::path& folder, bool asks_again) {
    const auto opens = [](const std::filesystem::path& path) {
        return static_cast<bool>(Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
    };
    if (asks_again) opens(folder.parent_path().parent_path()), opens(folder.parent_path());
    return opens(folder);
}

}  // namespace

CommandTask::CommandTask(keeper::RunCommand run, const std::string& run_folder,
                         ControlBlock& control)
    : run_(std::move(run)), folder_(run_folder), control_(control) {
    const CommandSetting& setting = run_.setting;
    if (setting.only_hosts_ranks()) return;
    const TaskNumber task = run_.assign.tasks.first;
    if (!setting.restart_glob.empty()) {
        restart_.emplace(folder_.attempt_folder({task, task_itself}), folder_.restart_reserve(task),
                         setting, gives_up_);
    }
    // A task may also read what its parents have written in its directory.
    if (setting.has_parents) is_in_sight(".", false);
    const bool is_quick = !restart_ && setting.inputs.size() <= most_inputs_at_a_glance;
    if (!is_quick || !look_for_inputs())
        preparation_ = std::async(std::launch::async, [this] { prepare(); });
}

bool CommandTask::look_for_inputs() {
    const CommandSetting& setting = run_.setting;
    const std::size_t own = setting.inputs.size();
    for (bool is_first = true; inputs_seen_ < own + setting.published.size() && !gives_up_;
         ++inputs_seen_) {
        const bool is_own = inputs_seen_ < own;
        missing_input_ = is_own ? folder_.results() / setting.inputs[inputs_seen_]
                                : std::filesystem::path(setting.published[inputs_seen_ - own]);
        if (!is_in_sight(missing_input_, std::exchange(is_first, false) || !is_own)) return false;
    }
    return true;
}

void CommandTask::prepare() {
    constexpr Seconds longest_pause = 0.25;
    for (AwakeClock clock; !look_for_inputs();
         sleep_for(std::min(0.01 + clock.now() / 10, longest_pause))) {
        if (clock.now() < patience_for_inputs) continue;
        throw std::runtime_error(fmt::format("host {} has not seen {} within {}", host_name(),
                                             missing_input_.string(),
                                             format_duration(patience_for_inputs)));
    }
    if (restart_ && !gives_up_) has_restart_files_ = restart_->prepare();
}

bool CommandTask::is_preparing() const {
    return preparation_.valid() &&
           preparation_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

pid_t CommandTask::spawn(CommandSpawner& spawner) {
    if (preparation_.valid()) preparation_.get();
    const auto start = [&] {
        return spawner.spawn(run_.assign, run_.folder, run_.command, run_.setting,
                             has_restart_files_);
    };
    if (restart_) {
        control_.checkpoints = has_restart_files_;
        keeping_ = std::async(std::launch::async, [this] {
            restart_->keep_sets([this] {
                control_.checkpoints = true;
                ++control_.restart_sets;
            });
        });
    }
    const std::uint64_t limit = run_.assign.grant.memory;
    return limit > 0 ? guard_.emplace(limit).start(start) : start();
}

void CommandTask::look_before_stop(ProcessTree& task, bool is_in_time) {
    const std::vector<ProcessInfo> processes = task.scan();
    restart_->look_before_stop(processes, is_in_time);
    // A `tee` dies of the signal at once, and the program would then die of its broken pipe.
    for (const ProcessInfo& process : processes) {
        const std::string input = fmt::format("/proc/{}/fd/0", process.pid);
        std::error_code gone;
        if (std::filesystem::is_fifo(input, gone))
            held_pipes_.emplace_back(open(input.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    }
}

void CommandTask::end(keeper::Exit& exit) {
    give_up();
    if (guard_) guard_->report_in(exit);
    std::error_code ignored;
    if (run_.setting.hosts.size() > 1 && !run_.setting.only_hosts_ranks())
        std::filesystem::remove_all(run_.setting.meeting_place, ignored);
    if (!keeping_.valid()) return;
    keeping_.get();
    if (exit.killed || exit.is_out_of_memory || !exit.hindrance.cause.empty()) return;
    if (!exit.stopped && exit.status == 0) return;
    if (!exit.stopped && restart_->fall_back()) {
        exit.stopped = true;  // so it runs again at no cost in retries
        return;
    }
    if (!restart_->vouch(exit.status)) return;
    control_.checkpoints = true;
    ++control_.restart_sets;
}

}  // namespace gruppetto
