#include "master/jobs/earlier_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/quartiles.hpp"
#include "base/text.hpp"
#include "master/jobs/past_durations.hpp"
#include "record/stored_run.hpp"
#include "record/summary.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto {
namespace {

// By task, how long it took on a usual worker; for one that never succeeded, the longest that it
// ran. None if it never ran, or is in a block of a stream.
TaskCells<std::optional<float>> durations_in(const History& history) {
    const Summary summary = summarise(history);
    TaskCells<std::optional<float>> durations;
    durations.grow_to(history.last_task() + 1);
    std::unordered_map<TaskNumber, Seconds> checkpointed;
    history.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        if (history.has_blocks() &&
            history.group_of(attempt.tasks.first).value_or(TasksAdded{}).is_block())
            return history.release_pages();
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
        durations.change(attempt.tasks.first, attempt.tasks.count, [&](auto& duration) {
            const bool has_won = attempt.outcome == Outcome::succeeded;
            duration = has_won ? length : std::max(duration.value_or(0), length);
        });
    });
    return durations;
}

}  // namespace

EarlierRun::EarlierRun(const std::filesystem::path& folder)
    : name_(printable(folder.string(), 4096)) {
    try {
        read(StoredRun(RunFolder(folder)).history());
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("--history: {}", error.what()));
    }
}

void EarlierRun::read(const History& history) {
    const bool kernels = history.has_kernels();
    const auto name_of = [&](const TasksAdded& group) {
        return kernels ? std::string(group.name) : program_of(group.name);
    };
    const auto succeeded = [&](TaskNumber task) {
        return history.status(task) == TaskStatus::succeeded;
    };
    const auto durations = durations_in(history);
    std::map<std::string, std::vector<Seconds>> by_name;
    history.replay_only<TasksAdded>([&](const TasksAdded& group) {
        if (group.is_block()) return;
        std::vector<Seconds>& of_name = by_name[name_of(group)];
        for (TaskNumber task = group.first; task < group.tasks().end(); ++task) {
            if (succeeded(task)) of_name.push_back(durations[task].value_or(unmeasured));
        }
    });
    for (auto& [name, seconds] : by_name) medians_[name] = quartiles_of(std::move(seconds)).median;

    history.replay_only<TasksAdded>([&](const TasksAdded& group) {
        constexpr std::size_t size = sizeof(std::uint64_t);
        if (group.is_block()) return;
        const Seconds median = median_of(name_of(group));
        for (TaskNumber task = group.first; task < group.tasks().end(); ++task) {
            if (!durations[task]) continue;
            const std::string_view identity =
                group.identities.substr((task - group.first) * size, size);
            // One that was cut short may be of any length, so it counts as a usual one at least.
            seconds_[kernels ? decode<std::uint64_t>(identity) : hash_bytes(group.name)] =
                std::fmax(*durations[task], succeeded(task) ? 0 : median);
        }
    });
}

// A task that the run did not have is taken to be like those that it had: in proportion to its
// declared size, or else as the median of its kernel or program.
EarlierRun::Sizes EarlierRun::sizes_of(const NumberedJob& job, std::uint64_t seed) const {
    const bool commands = job.step() == command_step;
    std::vector<double> sizes(job.count());
    std::vector<double> seconds_per_size;
    for (std::uint64_t position = 0; position < job.count(); ++position) {
        sizes[position] =
            of_task(commands ? hash_bytes(job.input(position)) : job.identity(position, seed));
        if (job.size(position) > 0)
            seconds_per_size.push_back(sizes[position] / job.size(position));
    }
    const Seconds usual_pace = quartiles_of(std::move(seconds_per_size)).median;
    const Seconds usual = quartiles_of(sizes).median;
    if (std::isnan(usual) && job.size(0) > 0) return {};
    for (std::uint64_t position = 0; position < job.count(); ++position) {
        Seconds seconds = sizes[position];
        if (std::isnan(seconds)) seconds = usual_pace * job.size(position);
        if (std::isnan(seconds))
            seconds = median_of(commands ? program_of(job.input(position)) : job.name(position));
        if (std::isnan(seconds)) seconds = usual;
        if (std::isnan(seconds)) return {};
        sizes[position] = size_from(seconds);
    }
    return {std::move(sizes), !std::isnan(usual)};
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
