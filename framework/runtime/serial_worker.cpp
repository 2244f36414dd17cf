#include "runtime/serial_worker.hpp"

#include <sys/wait.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "base/float_environment.hpp"
#include "base/waiting.hpp"
#include "kernels/kernel_table.hpp"
#include "kernels/running_task.hpp"
#include "master/jobs/setting.hpp"
#include "node/command_spawner.hpp"
#include "node/farm_trouble.hpp"
#include "node/own_additions.hpp"
#include "node/restart_files.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {
namespace {

// A command has a process group of its own, which Ctrl-C does not reach. `restart` may be null.
int wait_for_command(pid_t command, const SerialWorker::Pause& pause, RestartFiles* restart,
                     Seconds grace) {
    const Seconds start = steady_now();
    Seconds kill_at = never;
    std::optional<int> status;
    bool stop = false;
    // The shell dies of the signal at once, while its program may still be writing.
    while (!status || (restart != nullptr && steady_now() < kill_at && kill_at != never &&
                       kill(-command, 0) == 0)) {
        const Seconds now = steady_now();
        if (stop && kill_at == never) {
            if (restart != nullptr) restart->look_before_stop(ProcessTree(getpid()).scan(), true);
            kill(-command, SIGTERM);
            kill_at = now + std::max(grace, 1.0);
        }
        if (now > kill_at) kill(-command, SIGKILL);
        stop = pause(poll_pause(now - start));
        if (int ended = 0; !status && waitpid(command, &ended, WNOHANG) != 0) status = ended;
    }
    if (steady_now() >= kill_at && kill(-command, SIGKILL) == 0) return W_EXITCODE(0, SIGKILL);
    // One that was told to stop has not finished, whatever it returns.
    return kill_at != never && *status == 0 ? W_EXITCODE(1, 0) : *status;
}

int wait_and_keep_files(pid_t command, const SerialWorker::Pause& pause, RestartFiles& restart,
                        std::atomic<bool>& has_ended, Seconds grace) {
    std::thread keeping([&] { restart.keep_sets([] {}); });
    const int status = wait_for_command(command, pause, &restart, grace);
    has_ended = true;
    keeping.join();
    if (status != 0 && (pause(0) || !restart.fall_back())) restart.vouch(status);
    return status;
}

}  // namespace

Completion SerialWorker::run(const Assign& assign, FolderOwner folder, const NumberedJob& job,
                             const detail::SharedValues& shared) {
    attempt_ = assign;
    attempt_.seeds = job.seeds_from(job.position_of(assign.tasks.first), 1);
    folder_ = folder;
    Completion completion{id, {.attempt = assign.attempt, .tasks = assign.tasks, .speed = {}}};
    Ended& ended = completion.ended;
    ended.start = steady_now();
    const Seconds cpu_before = own_and_children_cpu_seconds();
    if (plan_.kernels) {
        call_kernel(job, shared, completion);
    } else {
        run_command(job, completion);
    }
    check_folder(completion);
    ended.end = steady_now();
    ended.cpu_seconds = own_and_children_cpu_seconds() - cpu_before;
    if (ended.ending != Ending::failed) hindrance_.reset();
    if (ended.ending == Ending::failed && (stop_ || hindrance_)) ended.ending = Ending::stopped;
    return completion;
}

void SerialWorker::call_kernel(const NumberedJob& job, const detail::SharedValues& shared,
                               Completion& completion) {
    const detail::KernelEntry& kernel = kernel_entry(job.step());
    const std::uint64_t position = job.position_of(attempt_.tasks.first);
    Task task = make_task(this, gauge_, static_cast<int>(number_of(id)));
    number(task, attempt_, 0);
    detail::RunningTask::task = &task;
    made_folder_ = false;
    result_.clear();
    try {
        const std::string_view start = job.input(position);
        const std::string input = std::string(start).append(job.borrowed(position));
        std::string value;
        const FloatEnvironment floats(FloatsOf::program);
        call(kernel, start.data() == nullptr ? start : input, shared, task, value);
        kernel.result.append(result_, [&](std::string& out) { out += value; });
    } catch (...) {
        completion.ended.ending = Ending::failed;
        completion.cause = describe_current_exception();
        result_ = payload_of_current_exception();
    }
    detail::RunningTask::task = nullptr;
    release_last_input();
    std::cout.flush();
    std::fflush(stdout);
    completion.results = result_;
}

void SerialWorker::run_command(const NumberedJob& job, Completion& completion) {
    const TaskNumber task = attempt_.tasks.first;
    const std::string_view command = job.input(job.position_of(task));
    const CommandSetting setting =
        job.table() ? setting_of(job, task, plan_, run_folder_, 0) : CommandSetting{};
    std::atomic<bool> has_ended{false};
    std::optional<RestartFiles> restart;
    if (!setting.restart_glob.empty())
        restart.emplace(run_folder_.attempt_folder({task, folder_}),
                        run_folder_.restart_reserve(task), setting, has_ended);
    std::filesystem::current_path(plan_.options.workdir);
    const std::string scratch = make_scratch_folder(plan_.environment);
    WorkerSetup setup{id};
    setup.run.run_folder = run_folder_.path();
    setup.run.workdir = plan_.options.workdir;
    setup.run.environment = plan_.environment;
    made_folder_ = uses_out_folder(command);
    try {
        CommandSpawner spawner(setup, scratch);
        const pid_t shell = spawner.spawn(attempt_, folder_, std::string(command), setting,
                                          restart && restart->prepare());
        completion.status =
            restart ? wait_and_keep_files(shell, pause_, *restart, has_ended, setting.grace)
                    : wait_for_command(shell, pause_, nullptr, 0);
    } catch (const FarmTrouble& trouble) {
        hindrance_ = trouble.hindrance();
    }
    completion.results = result_ = OwnAdditions(scratch).take();
    std::filesystem::remove_all(scratch);
    if (completion.status == 0 && !hindrance_) return;
    completion.ended.ending = Ending::failed;
    completion.cause = describe_exit(completion.status);
}

std::filesystem::path SerialWorker::output_dir() {
    try {
        std::string folder = make_attempt_folder(run_folder_.path(), folder_, attempt_.tasks.first);
        made_folder_ = true;
        return folder;
    } catch (const FarmTrouble& trouble) {
        hindrance_ = trouble.hindrance();
        throw;
    }
}

void SerialWorker::check_folder(Completion& completion) {
    const RunFolder& run = run_folder_;
    const TaskNumber task = attempt_.tasks.first;
    if (made_folder_) completion.folders = {task};
    if (completion.ended.ending == Ending::failed) {
        if (!hindrance_) hindrance_ = find_full_disk(run.path(), "");
    } else if (made_folder_ && folder_has_vanished(run.attempt_folder({task, folder_}))) {
        completion.ended.ending = Ending::failed;
        completion.cause = folder_is_gone;
    }
}

}  // namespace gruppetto
