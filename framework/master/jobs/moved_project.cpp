#include "master/jobs/moved_project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

std::filesystem::path way_to_run(const WorkFolder& place) {
    return std::filesystem::path(place.run_folder).lexically_relative(place.workdir);
}

// Whether one folder that holds both the directory and the run has got another path.
bool has_moved(const WorkFolder& before, const WorkFolder& now) {
    const std::filesystem::path way = way_to_run(now);
    if (before.run_folder == now.run_folder || way_to_run(before) != way) return false;
    std::filesystem::path old_place = before.workdir;
    std::filesystem::path new_place = now.workdir;
    for (auto step = way.begin(); step != way.end() && *step == ".."; ++step) {
        if (old_place.filename() != new_place.filename()) return false;
        old_place = old_place.parent_path();
        new_place = new_place.parent_path();
    }
    return true;
}

// The paths that the last place's directory has had, through any number of moves.
std::set<std::string> paths_of_last(const std::vector<WorkFolder>& places) {
    std::set<std::string> paths{places.back().workdir};
    for (auto place = places.rbegin(); place != places.rend(); ++place) {
        const auto leads_here = [&](const WorkFolder& later) {
            return paths.contains(later.workdir) && has_moved(*place, later);
        };
        if (!paths.contains(place->workdir) && std::any_of(places.rbegin(), place, leads_here))
            paths.insert(place->workdir);
    }
    return paths;
}

bool was_run_under(const TasksAdded& command, std::uint64_t seed) {
    return command.identities == encode(hash_bytes(command.name, seed));
}

std::optional<TasksAdded> oldest_group(const History& past) {
    TaskNumber task = 1;
    while (task < past.last_task() && past.status(task) == TaskStatus::absent) ++task;
    return past.group_of(task);
}

}  // namespace

std::filesystem::path workdir_now(const WorkFolder& last, const std::filesystem::path& run_folder) {
    const auto way_back = std::filesystem::path(last.workdir).lexically_relative(last.run_folder);
    std::error_code absent;
    const WorkFolder now{std::filesystem::canonical(run_folder / way_back, absent), run_folder};
    return !absent && has_moved(last, now) ? now.workdir : last.workdir;
}

MovedProject::MovedProject(const History& past, const WorkFolder& now)
    : seed_(hash_bytes(now.workdir)) {
    const std::optional<TasksAdded> oldest = oldest_group(past);
    if (!oldest || past.has_kernels()) return;
    std::vector<WorkFolder> places;
    TaskNumber first_with_place = past.last_task() + 1;
    past.replay_only<WorkFolder>([&](const WorkFolder& place) {
        places.push_back(place);
        first_with_place = std::min(first_with_place, place.first_new_task);
    });
    places.push_back(now);
    for (const std::string& path : paths_of_last(places)) {
        if (path != now.workdir) former_seeds_.push_back(hash_bytes(path));
    }
    places.pop_back();
    if (!places.empty() && places.back().workdir != now.workdir) {
        const std::string before = printable(places.back().workdir, 4096);
        remark_ = has_moved(places.back(), now)
                      ? fmt::format("the project has moved from {}; its results stand", before)
                      : fmt::format(
                            "warning: the run last worked in {}; the same command in "
                            "another directory is another task",
                            before);
    }

    // Version 1 of the journal has only the identities. If they fit no known directory, and the run
    // lies within this one, then that is where it lay before.
    const auto fits = [&](const WorkFolder& place) {
        return was_run_under(*oldest, hash_bytes(place.workdir));
    };
    if (oldest->first >= first_with_place || fits(now) ||
        std::any_of(places.begin(), places.end(), fits))
        return;
    const bool holds_run = *way_to_run(now).begin() != "..";
    if (holds_run) adopted_until_ = first_with_place;
    if (!places.empty()) return;
    remark_ = holds_run ? "the project has moved; its results stand"
                        : "warning: the run last worked elsewhere; the same command in another "
                          "directory is another task";
}

std::uint64_t MovedProject::identity_of(const TasksAdded& command, std::uint64_t stored) const {
    const bool moved =
        command.first < adopted_until_ ||
        std::any_of(former_seeds_.begin(), former_seeds_.end(),
                    [&](std::uint64_t seed) { return was_run_under(command, seed); });
    return moved ? hash_bytes(command.name, seed_) : stored;
}

}  // namespace gruppetto
