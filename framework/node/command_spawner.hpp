// Starts a shell task, in the keeper.
#pragma once

#include "base/process.hpp"
#include "model/command_setting.hpp"
#include "node/worker_setup.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {

// The names of two files in a worker's scratch folder.
constexpr const char* progress_file = "/progress";
constexpr const char* checkpoint_file = "/checkpoint";

class CommandSpawner {
public:
    CommandSpawner(const WorkerSetup& setup, const std::string& scratch);

    // Starts the command in a process group of its own. If it cannot start, throws FarmTrouble, or
    // std::runtime_error where the command or the host's set-up is to blame.
    pid_t spawn(const Assign& assign, FolderOwner owner, const std::string& command,
                const CommandSetting& setting = {}, bool has_restart_files = false);

    // The {out} folder of the latest command; empty if it has none.
    const std::string& folder() const { return folder_; }

private:
    // Replaces the placeholders, and adds to the environment what they need.
    std::string fill(const std::string& command, const CommandSetting& setting, const Grant& grant,
                     Environment& environment) const;
    pid_t start(std::string line, Environment& environment) const;

    std::string run_folder_;
    std::string scratch_;
    Environment environment_;
    bool has_startup_file_;
    std::string folder_;
    std::string shell_;
};

std::string make_scratch_folder(const Environment& environment);
bool uses_out_folder(std::string_view command);
// Makes the folder private to one attempt of one task, and returns its path. Throws as spawn().
std::string make_attempt_folder(const std::string& run_folder, FolderOwner owner, TaskNumber task);

}  // namespace gruppetto
