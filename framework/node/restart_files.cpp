#include "node/restart_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/replace_file.hpp"
#include "tasks/names.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

// A set is whole once it has not changed for a while. A program that writes seldom gets the longer
// time, to go from one of its files to the next.
constexpr Seconds shortest_settling = 0.03;
constexpr Seconds longest_settling = 2;
constexpr Seconds longest_between_restart_looks = 5;
constexpr Seconds time_to_read_files = 600;

std::vector<fs::path> paths_matching(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
    std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

}  // namespace

// A file may go while this looks, and the set is then found to have changed.
RestartFiles::Set RestartFiles::find(const fs::path& folder) const {
    Set set;
    std::error_code gone;
    const auto add = [&](const fs::directory_entry& entry) {
        if (!entry.is_symlink(gone) && entry.is_regular_file(gone))
            set[entry.path().lexically_relative(folder)] = {entry.file_size(gone),
                                                            entry.last_write_time(gone)};
    };
    for (const std::string& each : split_globs(globs_)) {
        for (const fs::path& path : paths_matching(escape_glob(folder.string()) + '/' + each)) {
            add(fs::directory_entry(path, gone));
            for (fs::recursive_directory_iterator inside(path, gone), end; !gone && inside != end;
                 inside.increment(gone))
                add(*inside);
        }
    }
    return set;
}

std::string RestartFiles::digest_of(const Set& set) {
    std::string text;
    for (const auto& [path, stamp] : set)
        text += fmt::format("{} {} {}\n", path.string(), stamp.size,
                            stamp.time.time_since_epoch().count());
    return std::to_string(hash_bytes(text));
}

bool RestartFiles::copy(const fs::path& from, const fs::path& to, const Stamp& stamp) const {
    constexpr std::size_t piece = 16U << 20U;
    fs::create_directories(to.parent_path());
    fs::remove(to);
    {
        const Fd source = open_file(from, O_RDONLY);
        const Fd target = open_file(to, O_WRONLY | O_CREAT);
        for (ssize_t sent = 1; sent != 0;) {
            if (gives_up_) return false;
            sent = sendfile(target.get(), source.get(), nullptr, piece);
            if (sent < 0 && errno != EINTR) throw_errno("cannot write " + to.string());
        }
        // The reserve is for the day on which this host crashes.
        if (fdatasync(target.get()) != 0 && errno != EINVAL)
            throw_errno("cannot write " + to.string());
    }
    fs::last_write_time(to, stamp.time);
    return true;
}

bool RestartFiles::keep(const Set& set) {
    const fs::path part = reserve_ / "part";
    fs::remove_all(part);
    fs::create_directories(part);
    for (const auto& [path, stamp] : set) {
        std::error_code cannot_link;
        if (const auto kept = kept_.find(path); kept != kept_.end() && kept->second == stamp) {
            fs::create_directories((part / path).parent_path());
            fs::create_hard_link(reserve_ / "set" / path, part / path, cannot_link);
            if (!cannot_link) continue;
        }
        if (!copy(folder_ / path, part / path, stamp)) return false;
    }
    if (gives_up_ || find(folder_) != set) return false;
    fs::remove_all(reserve_ / "old");
    if (fs::exists(reserve_ / "set")) fs::rename(reserve_ / "set", reserve_ / "old");
    fs::rename(part, reserve_ / "set");
    fs::remove_all(reserve_ / "old");
    kept_ = set;
    return true;
}

void RestartFiles::restore(const Set& found) {
    for (const auto& [path, stamp] : found) {
        if (!kept_.contains(path) && !gives_up_) fs::remove(folder_ / path);
    }
    for (const auto& [path, stamp] : kept_) {
        const auto there = found.find(path);
        if ((there == found.end() || there->second != stamp) && !gives_up_)
            copy(reserve_ / "set" / path, folder_ / path, stamp);
    }
}

bool RestartFiles::prepare() {
    fs::create_directories(folder_);
    if (!fs::exists(reserve_ / "set") && fs::exists(reserve_ / "old"))
        fs::rename(reserve_ / "old", reserve_ / "set");
    kept_ = find(reserve_ / "set");
    const Set found = find(folder_);
    if (found != kept_ && try_read_file(reserve_ / "vouched") == digest_of(found)) {
        fs::remove_all(reserve_ / "doubted");
        fs::remove_all(reserve_ / "earlier");
        fs::create_directories(reserve_ / "set");
        fs::rename(reserve_ / "set", reserve_ / "earlier");
        kept_.clear();
        keep(found);
    } else if (found != kept_) {
        restore(found);
    }
    prepared_at_ = steady_now();
    return !kept_.empty();
}

bool RestartFiles::is_being_written(const Set& set, const std::vector<ProcessInfo>& task) const {
    return std::ranges::any_of(
        set, [&](const auto& file) { return is_open_for_writing(folder_ / file.first, task); });
}

void RestartFiles::keep_sets(const std::function<void()>& on_kept) {
    ProcessTree task(getpid());
    Set seen = kept_;
    const Seconds start = steady_now();
    Seconds changed_at = never;
    settling_time_ = shortest_settling;
    while (!gives_up_) try {
            const bool is_new = seen != kept_ && !seen.empty();
            const Seconds pause = is_new ? shortest_settling : (steady_now() - start) / 100;
            const Seconds wake_at =
                steady_now() + std::clamp(pause, shortest_settling, longest_between_restart_looks);
            while (!gives_up_ && steady_now() < wake_at) sleep_for(shortest_settling / 2);
            const Seconds now = steady_now();
            if (Set found = find(folder_); found != seen) {
                seen = std::move(found);
                settling_time_ = std::clamp((now - std::exchange(changed_at, now)) / 3,
                                            settling_time_.load(), longest_settling);
            } else if (is_new && now - changed_at >= settling_time_) {
                if (!is_being_written(seen, task.scan()) && keep(seen)) {
                    on_kept();
                    fs::remove_all(reserve_ / "earlier");
                    fs::remove_all(reserve_ / "doubted");
                } else {
                    changed_at = now;
                }
            }
        } catch (const std::system_error&) {
            // A file has gone, or the disk is full. The reserve stands, and the next set may do
            // better.
            changed_at = steady_now() + longest_settling;
        }
}

void RestartFiles::look_before_stop(const std::vector<ProcessInfo>& task, bool is_in_time) {
    at_stop_ = find(folder_);

    // It may be between two of its files.
    const auto is_fresh = [&](const auto& file) {
        const std::chrono::duration<double> age =
            fs::file_time_type::clock::now() - file.second.time;
        return age.count() < settling_time_;
    };
    was_whole_at_stop_ = is_in_time && !is_being_written(*at_stop_, task) &&
                         (at_stop_->size() == 1 || std::ranges::none_of(*at_stop_, is_fresh));
}

// What a program writes after the signal, and before its own end, is its answer to that.
bool RestartFiles::vouch(int status) try {
    const int signal = shell_exit_code(status) - killed_by_signal;
    const Set found = find(folder_);
    const bool is_whole = signal < 0 ? !is_launched_ || has_answered(found)
                                     : signal == SIGTERM && has_answered(found);
    if (!is_whole || found == kept_ || found.empty()) return false;
    fs::create_directories(reserve_);
    replace_file(reserve_ / "vouched", reserve_ / "vouched.part", {digest_of(found)});
    return true;
} catch (const std::system_error&) {
    return false;  // the reserve stands
}

bool RestartFiles::has_answered(const Set& found) const {
    return at_stop_ && (was_whole_at_stop_ || found != *at_stop_);
}

void RestartFiles::exchange_reserve(const char* from, const char* to) {
    fs::remove(reserve_ / "vouched");
    fs::remove_all(reserve_ / to);
    fs::rename(reserve_ / "set", reserve_ / to);
    fs::rename(reserve_ / from, reserve_ / "set");
}

// If the set before fails too, the files were not the cause, and the newer ones come back.
bool RestartFiles::fall_back() try {
    if (find(folder_) != kept_ || steady_now() - prepared_at_ > time_to_read_files) return false;
    if (fs::exists(reserve_ / "doubted")) {
        exchange_reserve("doubted", "old");
        return false;
    }
    if (!fs::exists(reserve_ / "earlier")) return false;
    exchange_reserve("earlier", "doubted");
    return true;
} catch (const std::system_error&) {
    return false;
}

}  // namespace gruppetto
