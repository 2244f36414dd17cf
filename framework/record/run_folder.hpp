// The layout of a run's folder, and the moves of tasks' folders within it.
#pragma once

#include <filesystem>
#include <optional>

#include "model/facts.hpp"

namespace gruppetto {

// Stands for a task's lasting folder, in which all attempts of a task with restart files work.
constexpr FolderOwner task_itself{};

struct AttemptKey {
    TaskNumber task = 0;
    FolderOwner owner;
};

class RunFolder {
public:
    explicit RunFolder(std::filesystem::path path) : path_(std::move(path)) {}

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path journal() const { return path_ / "journal"; }
    std::filesystem::path output() const { return path_ / "output"; }
    std::filesystem::path record() const { return path_ / "run.h5"; }
    std::filesystem::path snapshot() const { return path_ / "status"; }
    std::filesystem::path attempts() const { return path_ / "attempts"; }
    std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
    std::filesystem::path results() const { return path_ / "results"; }
    std::filesystem::path restarts() const { return path_ / "restart"; }
    std::filesystem::path published() const { return path_ / "published"; }
    std::filesystem::path index() const { return path_ / "index"; }
    std::filesystem::path requests() const { return path_ / "requests"; }
    std::filesystem::path refused_requests() const { return path_ / "refused"; }
    // How nodes find the master.
    std::filesystem::path knock() const { return path_ / "knock"; }
    std::filesystem::path access() const { return path_ / "access"; }
    // What `gruppetto submit` puts there.
    std::filesystem::path batch_script() const { return path_ / "job.sh"; }
    std::filesystem::path batch_log() const { return path_ / "slurm.out"; }
    std::filesystem::path job_id() const { return path_ / "job.id"; }
    std::filesystem::path job_options() const { return path_ / "job.options"; }
    std::filesystem::path job_tasks() const { return path_ / "job.tasks"; }
    std::filesystem::path job_notes() const { return path_ / "jobs"; }
    std::filesystem::path task_file() const { return path_ / "tasks.txt"; }
    std::filesystem::path attempt_folder(const AttemptKey& key) const;
    static std::optional<AttemptKey> parse_attempt_folder(const std::filesystem::path& folder);
    // 0 if there is none.
    std::uint64_t output_size() const;
    // `name` is the task's, here and below, and may be empty.
    std::filesystem::path result_of(TaskNumber task, std::string_view name) const;
    // Where the last whole set of a task's restart files is kept.
    std::filesystem::path restart_reserve(TaskNumber task) const;

    // Does with the folder of one attempt of one task, if there is one, what the journal says:
    // a winner's goes to results/, a final failure's to failed/, and any other is removed. False if
    // a winner's is missing. A task's lasting folder stays until the task succeeds.
    bool settle(const AttemptKey& key, const AttemptFact& attempt,
                std::string_view name = {}) const;
    // For a task whose inputs have changed: its result goes to outdated/, and its restart files go.
    void set_aside(TaskNumber task, std::string_view name) const;
    // Removes all that a run has written but its journal, and the notes on what it has published.
    void clear() const;

private:
    std::filesystem::path path_;
};

}  // namespace gruppetto
