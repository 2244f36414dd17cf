// How any one task stands, without reading a long journal. RUN/index/ has what the journal said up
// to some point, and only the rest of it is read. It is a cache: if it is missing or does not fit,
// the whole journal is read.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "base/file.hpp"
#include "record/placements.hpp"
#include "record/run_folder.hpp"
#include "record/task_statuses.hpp"

namespace gruppetto {

class TaskIndex {
public:
    // Throws UsageError if the folder holds no run that this version can read.
    explicit TaskIndex(const RunFolder& folder);

    // Reads what has been added to the journal since.
    void catch_up();
    // Only for the holder of the run's claim. A failure is ignored.
    void save();
    // After how many further records a saved index of so many tasks should be replaced.
    static std::uint64_t records_between_saves(TaskNumber tasks);
    bool is_worth_saving() const { return records_ >= records_between_saves(last_task()); }

    const RunFolder& folder() const { return folder_; }
    bool has_had_session() const { return head_.has_session; }
    bool has_kernels() const { return head_.kernels; }
    // Empty before the run has had a command.
    const WorkFolder& last_place() const { return head_.place; }
    TaskNumber last_task() const { return statuses_.last_task(); }
    TaskStatus status(TaskNumber task) const { return statuses_[task]; }
    std::uint64_t count(TaskStatus status) const { return statuses_.count(status); }
    const Placements& placements() const { return head_.placements; }
    // The task that a user means by a name or a number; 0 if there is none.
    TaskNumber find(std::string_view word) const;
    // The same, but it throws UsageError if there is none.
    TaskNumber task_meant_by(std::string_view word) const;
    bool has_open_parent(TaskNumber task) const;
    // Whether some task's `after` may stand for a task of this name.
    bool is_matched_by_glob(const std::string& name) const;

private:
    struct Head {
        std::uint64_t journal_end = 0;
        std::uint64_t fingerprint = 0;  // of the journal's bytes before that
        std::uint64_t output_size = 0;
        std::uint64_t names_as_of = 0;  // the journal's end when the names were last saved
        TaskNumber last_declared = 0;
        bool has_session = false;
        bool kernels = false;
        WorkFolder place;
        Placements placements;

        void fields(auto& visit) {
            visit(journal_end, fingerprint, output_size, names_as_of, last_declared, has_session,
                  kernels, place.workdir, place.run_folder, placements);
        }
    };
    // The lists of these are sorted in the file, by key and then by value.
    struct Pair {
        std::uint64_t key = 0;
        std::uint64_t value = 0;

        auto operator<=>(const Pair&) const = default;
    };
    struct Pairs {
        std::span<const Pair> saved;
        std::vector<Pair> fresh;

        // In rising order.
        std::vector<std::uint64_t> values_of(std::uint64_t key) const;
        void write_to(int file);
    };

    bool load();
    void read_new_records();
    void take(const TaskDeclared& declared, std::uint64_t offset);
    std::uint64_t fingerprint_at(std::uint64_t end) const;
    std::set<std::string> all_globs() const;
    void save_names();

    RunFolder folder_;
    std::optional<MappedFile> journal_;
    std::optional<MappedFile> names_file_;
    Head head_;
    TaskStatuses statuses_;
    Pairs names_;    // a name's hash, and a task that has had it
    Pairs parents_;  // a task, and where in the journal an entry declares its parents
    std::string_view saved_globs_;
    std::set<std::string> fresh_globs_;
    std::uint64_t records_ = 0;  // that have been read from the journal
};

// Throws UsageError. `tasks` is how many the run has.
[[noreturn]] void refuse_unknown_task(std::string_view word, const RunFolder& folder,
                                      TaskNumber tasks);

}  // namespace gruppetto
