// A program's own restart files, in its task's lasting folder.
//
// Programs rewrite these in place, so one that is killed may leave a torn set. While it runs, each
// whole set is copied to a reserve. The next attempt gets the reserve back, unless the last one is
// seen to have ended with its files whole. That can deceive, as when a program exits on an error in
// mid-write. So the set before stays at hand until the program has written a new one.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>

#include "model/command_setting.hpp"
#include "probes/process_tree.hpp"

namespace gruppetto {

class RestartFiles {
public:
    // The globs of `setting` are relative to `folder`. Setting `gives_up` cuts short whatever is
    // being copied.
    RestartFiles(std::filesystem::path folder, std::filesystem::path reserve,
                 const CommandSetting& setting, const std::atomic<bool>& gives_up)
        : folder_(std::move(folder)),
          reserve_(std::move(reserve)),
          globs_(setting.restart_glob),
          is_launched_(!setting.hosts.empty()),
          gives_up_(gives_up) {}

    // Before the attempt. Returns whether the folder holds a whole set. Throws std::system_error.
    bool prepare();
    // While it runs, on a thread of its own, until `gives_up`.
    void keep_sets(const std::function<void()>& on_kept);

    // Due while the task is held still, just before it is told to stop. Without `is_in_time`,
    // another's signal may have ended it already.
    void look_before_stop(const std::vector<ProcessInfo>& task, bool is_in_time);
    // These two are due once keep_sets() has returned, with the command's wait status. The first is
    // not for a task that was killed. It is true if the task has left a whole set that is newer
    // than the reserve.
    bool vouch(int status);
    // For a task that has failed. True if its files may be the cause, and the next attempt gets the
    // set before them.
    bool fall_back();

private:
    struct Stamp {
        std::uintmax_t size = 0;
        std::filesystem::file_time_type time;

        bool operator==(const Stamp&) const = default;
    };
    using Set = std::map<std::filesystem::path, Stamp>;  // by relative path

    Set find(const std::filesystem::path& folder) const;
    bool is_being_written(const Set& set, const std::vector<ProcessInfo>& task) const;
    // False if it has given up, or the files have changed meanwhile.
    bool keep(const Set& set);
    void restore(const Set& found);
    bool has_answered(const Set& found) const;
    // Makes the set `from` the reserve, and keeps that as `to`.
    void exchange_reserve(const char* from, const char* to);
    bool copy(const std::filesystem::path& from, const std::filesystem::path& to,
              const Stamp& stamp) const;
    static std::string digest_of(const Set& set);

    std::filesystem::path folder_;
    std::filesystem::path reserve_;
    std::string globs_;
    bool is_launched_;  // so an exit is the launcher's, which may have killed its ranks
    const std::atomic<bool>& gives_up_;
    Set kept_;
    Seconds prepared_at_ = 0;
    std::atomic<Seconds> settling_time_{0};

    std::optional<Set> at_stop_;

    bool was_whole_at_stop_ = false;
};

}  // namespace gruppetto
