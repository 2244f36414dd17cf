#include "master/jobs/past_durations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/quartiles.hpp"
#include "base/text.hpp"
#include "record/command_steps.hpp"
#include "record/stored_run.hpp"
#include "record/summary.hpp"

namespace gruppetto {
namespace {

// By task, how long it took on a usual worker; for one that never succeeded, the longest that it
// ran. Unknown if it never ran.
std::vector<float> durations_in(const History& history) {
    const Summary summary = summarise(history);
    std::vector<float> durations(history.last_task() + 1, unmeasured);
    std::unordered_map<TaskNumber, Seconds> checkpointed;
    history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        const FlagSpan* const flag = summary.workers.at(attempt.worker).flag_over(attempt);
        const double speed = flag == nullptr ? 1 : flag->speed();
        Seconds each = attempt.seconds_each() * speed;
        if (const auto earlier = checkpointed.find(attempt.tasks.first);
            earlier != checkpointed.end())
            each += earlier->second;
        if (!attempt.is_final() && useful_seconds(attempt) > 0)
            checkpointed[attempt.tasks.first] += useful_seconds(attempt) * speed;
        if (attempt.outcome == Outcome::cancelled) return;
        const auto length = static_cast<float>(each);
        for (TaskNumber task = attempt.tasks.first; task < attempt.tasks.end(); ++task) {
            durations[task] =
                attempt.outcome == Outcome::succeeded ? length : std::fmax(durations[task], length);
        }
    });
    return durations;
}

}  // namespace

void Pace::add(Seconds each, double size) {
    durations_.push_back(each);
    if (size > 0) seconds_per_size_.push_back(each / size);
    if (size >= largest_size_) {
        largest_size_ = size;
        seconds_of_largest_ = each;
    }
}

void Pace::settle() {
    for (std::vector<Seconds>* values : {&durations_, &seconds_per_size_}) {
        if (values->size() != 1) *values = std::vector{quartiles_of(std::move(*values)).median};
    }
}

// Never more than the largest task took: a guess that is too high would keep a task from its try.
Seconds Pace::expected(double size) const {
    const Seconds by_size = size * seconds_per_size_[0];
    return std::isnan(by_size) ? durations_[0] : std::min(by_size, seconds_of_largest_);
}

double size_from(Seconds seconds) {
    constexpr Seconds shortest_told_apart = 0.02;
    constexpr double sizes_per_doubling = 16;
    const double doublings = std::log2(std::max(seconds, shortest_told_apart));
    return std::exp2(std::round(doublings * sizes_per_doubling) / sizes_per_doubling);
}

OwnSizes::OwnSizes(const History& past) {
    constexpr double notably_long = 1.5;
    const auto is_open = [&](TaskNumber task) {
        return past.status(task) != TaskStatus::succeeded;
    };
    if (const std::vector<double> declared = past.declared_sizes(); !declared.empty()) {
        usual_ = quartiles_of(declared).median;
        for (TaskNumber task = 1; task < declared.size(); ++task) {
            if (declared[task] > 0 && is_open(task)) sizes_[task] = declared[task];
        }
        return;
    }
    std::vector<Seconds> finished;
    std::unordered_map<TaskNumber, Seconds> longest;
    past.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        if (attempt.outcome == Outcome::succeeded) {
            finished.push_back(attempt.seconds_each());
        } else if (attempt.tasks.count == 1 && is_open(attempt.tasks.first)) {
            Seconds& seconds = longest[attempt.tasks.first];
            seconds = std::max(seconds, attempt.seconds_each());
        }
    });
    const Seconds median = quartiles_of(std::move(finished)).median;
    for (const auto& [task, seconds] : longest) {
        if (seconds > notably_long * median) sizes_[task] = size_from(seconds);
    }
    if (!sizes_.empty()) usual_ = size_from(median);
}

double OwnSizes::of(TaskNumber task) const {
    const auto found = sizes_.find(task);
    return found == sizes_.end() ? usual_ : found->second;
}

EarlierRun::EarlierRun(const std::filesystem::path& folder)
    : name_(printable(folder.string(), 4096)) {
    try {
        read(StoredRun(RunFolder(folder)).history());
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("--history: {}", error.what()));
    }
}

void EarlierRun::read(const History& history) {
    const bool kernels = !history.sessions().empty() && history.sessions().back().kernels;
    const auto name_of = [&](const TasksAdded& group) {
        return kernels ? std::string(group.name) : program_of(group.name);
    };
    const auto succeeded = [&](TaskNumber task) {
        return history.status(task) == TaskStatus::succeeded;
    };
    const std::vector<float> durations = durations_in(history);
    std::map<std::string, std::vector<Seconds>> by_name;
    history.replay_only<TasksAdded>([&](const TasksAdded& group) {
        std::vector<Seconds>& of_name = by_name[name_of(group)];
        for (TaskNumber task = group.first; task < group.tasks().end(); ++task) {
            if (succeeded(task)) of_name.push_back(durations[task]);
        }
    });
    for (auto& [name, seconds] : by_name) medians_[name] = quartiles_of(std::move(seconds)).median;

    history.replay_only<TasksAdded>([&](const TasksAdded& group) {
        constexpr std::size_t size = sizeof(std::uint64_t);
        const Seconds median = median_of(name_of(group));
        for (TaskNumber task = group.first; task < group.tasks().end(); ++task) {
            if (std::isnan(durations[task])) continue;
            const std::string_view identity =
                group.identities.substr((task - group.first) * size, size);
            // One that was cut short may be of any length, so it counts as a usual one at least.
            seconds_[kernels ? decode<std::uint64_t>(identity) : content_of(group.name)] =
                std::fmax(durations[task], succeeded(task) ? 0 : median);
        }
    });
}

std::uint64_t EarlierRun::content_of(std::string_view command) {
    return hash_bytes(command);
}

Seconds EarlierRun::of_task(std::uint64_t content) const {
    const auto found = seconds_.find(content);
    return found == seconds_.end() ? unknown : found->second;
}

Seconds EarlierRun::median_of(const std::string& name) const {
    const auto found = medians_.find(name);
    return found == medians_.end() ? unknown : found->second;
}

}  // namespace gruppetto
