// One attempt of a command, in its keeper: all that its attributes add to starting a shell.
#pragma once

#include <future>

#include "node/command_spawner.hpp"
#include "node/keeper.hpp"
#include "node/memory_guard.hpp"
#include "node/restart_files.hpp"

namespace gruppetto {

class CommandTask {
public:
    // Begins to prepare it, on another thread if that may take long.
    CommandTask(keeper::RunCommand run, const std::string& run_folder, ControlBlock& control);
    CommandTask(const CommandTask&) = delete;
    CommandTask& operator=(const CommandTask&) = delete;
    ~CommandTask() { give_up(); }

    const Assign& assign() const { return run_.assign; }
    bool is_preparing() const;
    // Cuts the preparation short.
    void give_up() { gives_up_ = true; }
    // Once it is prepared. Throws as CommandSpawner::spawn().
    pid_t spawn(CommandSpawner& spawner);

    Seconds next_look() const { return guard_ ? guard_->next_look() : never; }
    bool is_over_its_memory(Seconds now, ProcessTree& task) {
        return guard_ && guard_->look(now, task);
    }

    bool restarts() const { return restart_.has_value(); }
    // For a task that restarts. Its processes are held still.
    void look_before_stop(ProcessTree& task, bool is_in_time);
    Seconds grace() const { return run_.setting.grace; }
    // A launcher would kill its ranks before they have written their files.
    bool spares_launchers() const { return restarts() && !run_.setting.hosts.empty(); }
    // Its processes are gone.
    void end(keeper::Exit& exit);

private:
    // False if one is not to be seen yet.
    bool look_for_inputs();
    void prepare();

    keeper::RunCommand run_;
    RunFolder folder_;
    ControlBlock& control_;
    std::size_t inputs_seen_ = 0;
    std::filesystem::path missing_input_;
    std::atomic<bool> gives_up_{false};
    std::optional<RestartFiles> restart_;
    bool has_restart_files_ = false;
    std::vector<Fd> held_pipes_;
    std::optional<MemoryGuard> guard_;
    // Last, as their threads use the above.
    std::future<void> preparation_;
    std::future<void> keeping_;
};

}  // namespace gruppetto
