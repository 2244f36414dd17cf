#include "master/moved_project.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

std::filesystem::path way_to_run(const WorkFolder& place) {
    return std::filesystem::path(place.run_folder).lexically_relative(place.workdir);
}

// The run has moved along with the directory.
bool has_moved(const WorkFolder& before, const WorkFolder& now) {
    return before.run_folder != now.run_folder && way_to_run(before) == way_to_run(now);
}

bool was_run_under(const TasksAdded& command, std::uint64_t seed) {
    return command.identities == encode(hash_bytes(command.name, seed));
}

}  // namespace

MovedProject::MovedProject(const History& past, const WorkFolder& now)
    : seed_(hash_bytes(now.workdir)) {
    if (past.groups().empty() || past.sessions().empty() || past.sessions().back().kernels) return;
    std::vector<WorkFolder> places;
    TaskNumber first_with_place = past.last_task() + 1;
    past.replay_only<WorkFolder>([&](const WorkFolder& place) {
        places.push_back(place);
        first_with_place = std::min(first_with_place, place.first_new_task);
    });
    for (const WorkFolder& place : places) {
        const std::uint64_t seed = hash_bytes(place.workdir);
        if (has_moved(place, now) &&
            std::count(former_seeds_.begin(), former_seeds_.end(), seed) == 0)
            former_seeds_.push_back(seed);
    }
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
    const TasksAdded& oldest = past.groups().front();
    const auto fits = [&](const WorkFolder& place) {
        return was_run_under(oldest, hash_bytes(place.workdir));
    };
    if (oldest.first >= first_with_place || fits(now) ||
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
