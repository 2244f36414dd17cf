#include "node/command_spawner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/file.hpp"
#include "base/program.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "node/direct_command.hpp"
#include "node/farm_trouble.hpp"
#include "node/own_additions.hpp"
#include "node/rank_launch.hpp"
#include "node/task_setting.hpp"
#include "probes/host.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view restart_variable = "GRUPPETTO_RESTART";

std::string find_bash(const Environment& environment) {
    for (const std::string_view folder : split(value_in(environment, "PATH").value_or(""), ':')) {
        std::string path = fmt::format("{}/bash", folder);
        if (path.starts_with('/') && access(path.c_str(), X_OK) == 0) return path;
    }
    return "/bin/bash";
}

// What a BASH_ENV file prints is no part of a task's result. So bash starts with its standard
// output sent to standard error, and the real one kept as descriptor 9. The command is prefixed
// with `restore_output`, which puts it back.
constexpr int parked_output = 9;
constexpr std::string_view restore_output = "exec >&9 9>&-; ";

// Appended to a command to wait for its background jobs, and to fail if the last of them failed. It
// changes nothing for a command that has started none.
constexpr std::string_view wait_for_jobs =
    "\ngruppetto_status=$?; [ -z \"$!\" ] || wait $! || gruppetto_status=$?; wait; "
    "exit $gruppetto_status";

// Returns an errno value.
int start_process(pid_t& child, const std::string& program, const std::vector<std::string>& words,
                  const Environment& environment, bool parks_output = false) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (parks_output) {
        posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, parked_output);
        posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int error = posix_spawn(&child, program.c_str(), &files, &attributes,
                                  c_strings(words).data(), c_strings(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

}  // namespace

CommandSpawner::CommandSpawner(const WorkerSetup& setup, const std::string& scratch)
    : run_folder_(setup.run.run_folder),
      scratch_(scratch),
      environment_(setup.run.environment),
      has_startup_file_(!value_in(environment_, "BASH_ENV").value_or("").empty()),
      shell_(find_bash(environment_)) {
    set_in(environment_, "GRUPPETTO_WORKER", std::to_string(number_of(setup.worker)));
    set_in(environment_, "GRUPPETTO_PROGRESS", scratch + progress_file);
    set_in(environment_, "GRUPPETTO_CHECKPOINT", scratch + checkpoint_file);
    set_in(environment_, run_variable, run_folder_);
    set_in(environment_, additions_variable, scratch + additions_file);
    erase_from(environment_, restart_variable);
    std::error_code differs;
    if (!std::filesystem::equivalent(value_in(environment_, "PWD").value_or(""), setup.run.workdir,
                                     differs)) {
        set_in(environment_, "PWD", setup.run.workdir);  // as bash would
    }
}

pid_t CommandSpawner::spawn(const Assign& assign, FolderOwner owner, const std::string& command,
                            const CommandSetting& setting, bool has_restart_files) {
    const TaskNumber task = assign.tasks.first;
    set_in(environment_, "GRUPPETTO_TASK", std::to_string(task));
    set_in(environment_, "GRUPPETTO_SEED", std::to_string(assign.seed_at(0)));
    set_in(environment_, "GRUPPETTO_ATTEMPT", std::to_string(assign.number));
    const bool has_folder = !setting.only_hosts_ranks() && uses_out_folder(command);
    folder_ = has_folder ? make_attempt_folder(run_folder_, owner, task) : "";
    const bool is_plain = assign.grant.empty() && setting.hosts.empty() &&
                          setting.directory.empty() && !has_restart_files;
    if (is_plain) return start(fill(command, setting, assign.grant, environment_), environment_);

    Environment environment = environment_;
    if (has_restart_files) set_in(environment, restart_variable, "1");
    if (!setting.directory.empty()) {
        if (chdir(setting.directory.c_str()) != 0) throw_errno("cannot enter " + setting.directory);
        set_in(environment, "PWD", setting.directory);
    }
    if (!setting.hosts.empty()) describe_ranks(environment, setting, assign.grant);
    confine_to_grant(environment, assign.grant, setting);
    return start(setting.only_hosts_ranks() ? command_to_host_ranks(setting)
                                            : fill(command, setting, assign.grant, environment),
                 environment);
}

std::string CommandSpawner::fill(const std::string& command, const CommandSetting& setting,
                                 const Grant& grant, Environment& environment) const {
    std::vector<std::string_view> holes;
    const ShellTemplate text(command, [&](std::string_view braced, Quoting) {
        const bool is_ours = braced == out_placeholder ||
                             (braced == in_placeholder && setting.has_parents) ||
                             (braced == mpirun_placeholder && !setting.hosts.empty());
        if (is_ours) holes.push_back(braced);
        return is_ours;
    });
    std::vector<std::string> launcher;
    if (std::ranges::count(holes, mpirun_placeholder) > 0)
        launcher = prepare_launcher(environment, setting, scratch_, grant.bound_cpus.empty());
    std::vector<std::string> inputs;
    if (std::ranges::count(holes, in_placeholder) > 0) {
        for (const std::string& name : setting.inputs)
            inputs.push_back(RunFolder(run_folder_).results() / name);
    }
    std::string line = text.fill_each([&](std::size_t hole) -> ShellTemplate::Words {
        if (holes[hole] == out_placeholder) return {folder_};
        const std::vector<std::string>& words = holes[hole] == in_placeholder ? inputs : launcher;
        return {words.begin(), words.end()};
    });
    return ends_in_ampersand(command) ? line.append(wait_for_jobs) : line;
}

pid_t CommandSpawner::start(std::string line, Environment& environment) const {
    // Linux takes no longer argument, and the {in} of a large merge may be.
    constexpr std::size_t longest_argument = 131'000;
    if (line.size() > longest_argument) {
        const std::string script = scratch_ + "/command";
        write_all(open_file(script, O_WRONLY | O_CREAT | O_TRUNC).get(), line, script);
        line = ". " + shell_quote(script);
    }
    if (has_startup_file_) line.insert(0, restore_output);

    pid_t child = 0;
    // If the direct start fails, fall back on bash, which meets the same problem and knows what to
    // say or do.
    if (const auto words = direct_words(line, environment)) {
        const std::string program = find_program(words->front(), environment);
        set_in(environment, "_", program);
        if (!program.empty() && start_process(child, program, *words, environment) == 0)
            return child;
    }
    const int error = start_process(child, shell_, {"bash", "--norc", "-c", "--", line},
                                    environment, has_startup_file_);
    if (error == 0) return child;
    const std::string why = fmt::format("cannot start {}: {}", shell_, errno_text(error));
    if (is_systems_fault(error))
        throw FarmTrouble({fmt::format("host {} {}", host_name(), why)}, error);
    throw std::runtime_error(why);
}

std::string make_scratch_folder(const Environment& environment) {
    const std::string_view named = value_in(environment, "TMPDIR").value_or("");
    for (const auto folder : std::array<std::string_view, 3>{named, "/tmp", "/dev/shm"}) {
        std::string path = fmt::format("{}/gruppetto-XXXXXX", folder);
        if (folder.starts_with('/') && mkdtemp(path.data()) != nullptr) return path;
    }
    throw_errno("cannot make a folder for progress in TMPDIR, /tmp or /dev/shm");
}

bool uses_out_folder(std::string_view command) {
    return ShellTemplate(command, out_placeholder).has_placeholder();
}

std::string make_attempt_folder(const std::string& run_folder, FolderOwner owner, TaskNumber task) {
    std::string path = RunFolder(run_folder).attempt_folder({task, owner});
    if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
        const int error = errno;
        const Hindrance hindrance = run_folder_hindrance(run_folder, error);
        if (is_systems_fault(error)) throw FarmTrouble(hindrance, error);
        throw std::runtime_error(hindrance.cause);
    }
    return path;
}

}  // namespace gruppetto
