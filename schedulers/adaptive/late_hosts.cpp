#include "adaptive/late_hosts.hpp"

#include <algorithm>
#include <cmath>

namespace gruppetto::adaptive {
namespace {

constexpr double most_of_host = 0.75;  // the share of its workers whose tasks must be long
constexpr double long_task = 1.25;     // over the usual length
// Tasks elsewhere within this factor count as just as long, as those that started first are always
// a little older.
constexpr double just_as_long = 1.1;
constexpr double tolerated_chance = 0.01;  // that luck gave a host such tasks
constexpr double whole_over_age = 2;       // a task that is late already is taken to be half done
// On a lower guess, a host would get no more tasks long before the end, and so no verdict.
constexpr double slowest_guess = 1.0 / 16;

// At most this, that `needed` of so many workers draw a task of a kind that has this share.
double chance_of(std::size_t needed, std::size_t workers, double share) {
    double chance = 1;
    for (std::size_t drawn = 0; drawn < needed; ++drawn)
        chance *=
            share * static_cast<double>(workers - drawn) / static_cast<double>(needed - drawn);
    return chance;
}

// The tasks come longest first.
double count_as_long(const std::vector<LatestTask>& tasks, double length) {
    const auto shorter =
        std::ranges::upper_bound(tasks, length / just_as_long, std::greater{}, &LatestTask::length);
    return static_cast<double>(shorter - tasks.begin());
}

}  // namespace

std::map<HostId, double> speeds_of_late_hosts(std::vector<LatestTask> tasks) {
    const std::size_t all_workers = tasks.size();
    std::vector<std::size_t> workers_of;
    for (const LatestTask& task : tasks) {
        workers_of.resize(std::max(workers_of.size(), index_of(task.host) + 1));
        ++workers_of[index_of(task.host)];
    }
    std::erase_if(tasks,
                  [](const LatestTask& task) { return task.length < long_task / just_as_long; });
    std::ranges::stable_sort(tasks, std::greater{}, &LatestTask::length);
    std::map<HostId, std::vector<LatestTask>> by_host;
    for (const LatestTask& task : tasks) by_host[task.host].push_back(task);

    std::map<HostId, double> speeds;
    for (const auto& [host, own] : by_host) {
        const std::size_t workers = workers_of[index_of(host)];
        const auto needed =
            static_cast<std::size_t>(std::ceil(most_of_host * static_cast<double>(workers)));
        if (workers < 2 || own.size() < needed || own[needed - 1].length < long_task) continue;
        const double length = own[needed - 1].length;
        // By Laplace's rule of succession, as none among a few others does not make a share of 0.
        const double share = (count_as_long(tasks, length) - count_as_long(own, length) + 1) /
                             static_cast<double>(all_workers - workers + 2);
        if (chance_of(needed, workers, share) > tolerated_chance) continue;
        const LatestTask& middle = own[needed / 2];
        speeds[host] =
            std::max(1 / (middle.length * (middle.runs ? whole_over_age : 1)), slowest_guess);
    }
    return speeds;
}

}  // namespace gruppetto::adaptive
