#include "master/jobs/numbered_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "base/hash.hpp"
#include "base/shell.hpp"
#include "kernels/kernel_table.hpp"

namespace gruppetto {
namespace {

bool extend_last(std::vector<QueuedRange>& ranges, TaskNumber task, std::uint64_t position) {
    if (ranges.empty()) return false;
    QueuedRange& last = ranges.back();
    if (last.tasks.end() != task || last.position + last.tasks.count != position) return false;
    ++last.tasks.count;
    return true;
}

}  // namespace

std::vector<std::size_t> item_offsets(std::string_view items, std::uint64_t expected_count) {
    std::vector<std::size_t> offsets;
    offsets.reserve(expected_count + 1);
    offsets.push_back(0);
    for (std::string_view rest = items; !rest.empty();) {
        detail::ItemFormat{}.take(rest);
        offsets.push_back(items.size() - rest.size());
    }
    return offsets;
}

NumberedJob::NumberedJob(Submission submission)
    : submission_(std::make_shared<const Submission>(std::move(submission))) {
    if (step() != command_step) format_ = kernel_entry(step()).input;
    if (format_.fixed_size == 0) offsets_ = item_offsets(submission_->job.inputs, count());
    if (!keys()) {
        for (const auto& argument : shared()) shared_hashes_.push_back(argument->hash());
    }
    for (std::uint64_t position = 0; position < submission_->job.sizes.size(); ++position) {
        if (size(position) > 0 && size(position) < never) continue;
        throw std::invalid_argument(
            fmt::format("the size of input {} is {}, and must be a positive number", position + 1,
                        size(position)));
    }
    answers.count = count();
}

std::uint64_t NumberedJob::withheld() const {
    std::uint64_t tasks = 0;
    for (const Work& each : work) tasks += each.tasks.count;
    return tasks;
}

void NumberedJob::complete(detail::Job whole) {
    submission_ = std::make_shared<const Submission>(Submission{
        .job = std::move(whole), .call = submission_->call, .lineage = lineage(), .keys = keys()});
    if (format_.fixed_size == 0) offsets_ = item_offsets(submission_->job.inputs, count());
}

std::string_view NumberedJob::inputs(std::uint64_t position, std::uint64_t count) const {
    const std::string_view all = submission_->job.inputs;
    if (offsets_.empty())
        return all.substr(position * format_.fixed_size, count * format_.fixed_size);
    return all.substr(offsets_[position], offsets_[position + count] - offsets_[position]);
}

std::string_view NumberedJob::input(std::uint64_t position) const {
    std::string_view item = inputs(position, 1);
    return format_.take(item);
}

std::string_view NumberedJob::borrowed(std::uint64_t position) const {
    const auto found = submission_->job.borrowed.find(position);
    return found == submission_->job.borrowed.end() ? std::string_view() : found->second;
}

std::uint64_t NumberedJob::identity(std::uint64_t position, std::uint64_t seed) const {
    // With another seed, so that no plain input can be taken for it.
    if (lineage()) return hash_bytes(lineage()->by_results, ~seed);
    if (keys()) return hash_number(keys()->arguments[position], seed);
    const std::string_view rest = borrowed(position);
    return rest.empty() ? hash_bytes(input(position), seed)
                        : hash_joined(std::array{input(position), rest}, seed);
}

std::uint64_t NumberedJob::block_identity(std::uint64_t seed) const {
    return hash_bytes(inputs(0, count()), seed);
}

std::vector<std::uint64_t> NumberedJob::seeds_from(std::uint64_t position,
                                                   std::uint64_t count) const {
    if (seeds.empty()) return {};
    return {seeds.data() + position, seeds.data() + position + count};
}

std::map<std::uint64_t, std::uint64_t> NumberedJob::borrowed_identities(std::uint64_t seed) const {
    constexpr std::size_t most_threads = 4;  // more would only wait for the memory
    std::map<std::uint64_t, std::uint64_t> identities;
    for (const auto& [position, bytes] : submission_->job.borrowed) identities[position];
    const std::size_t threads = std::min(identities.size(), most_threads);
    const auto hash_share = [&](std::size_t share) {
        std::size_t index = 0;
        for (auto& [position, hash] : identities) {
            if (index++ % threads == share) hash = identity(position, seed);
        }
    };
    std::vector<std::future<void>> shares;
    for (std::size_t share = 1; share < threads; ++share)
        shares.push_back(std::async(hash_share, share));
    hash_share(0);
    for (std::future<void>& share : shares) share.get();
    return identities;
}

double NumberedJob::size(std::uint64_t position) const {
    return submission_->job.sizes.empty() ? unknown : submission_->job.sizes[position];
}

std::string NumberedJob::name(std::uint64_t position) const {
    return step() == command_step ? std::string(input(position)) : kernel_name(step());
}

std::string NumberedJob::origin(std::uint64_t position) const {
    return submission_->origins.line_of(position);
}

TaskNumber NumberedJob::number_in_run(std::uint64_t position) const {
    const std::vector<std::uint64_t>& lines = submission_->origins.lines;
    const bool is_from_run = position < lines.size() && lines[position] > Origins::of_run;
    return is_from_run ? lines[position] - Origins::of_run : 0;
}

StepId NumberedJob::step_at(std::uint64_t position) const {
    if (step() != command_step) return step();
    if (programs_) return programs_->step_of(input(position));
    return table() ? table()->step_of(static_cast<Position>(position)) : command_step;
}

void NumberedJob::note_cancelled(TaskNumber task, std::uint64_t position) {
    ++cancelled;
    if (step() != command_step)
        answers.errors.emplace(position, TaskError(task, "it was cancelled"));
}

void NumberedJob::note_standing(TaskNumber task, std::uint64_t position) {
    if (!extend_last(standing_, task, position)) standing_.push_back({{task, 1}, position});
}

std::uint64_t NumberedJob::failed() const {
    return answers.errors.size() - (step() == command_step ? 0 : cancelled);
}

void NumberedJob::number_from(TaskNumber first) {
    const TaskTable& tasks = *table();
    first_task = first;
    is_added = true;
    step_names = tasks.steps();
    step_counts.resize(step_names.size());
    for (Position position = 0; position < tasks.count(); ++position) {
        add_queued(first + position, position);
        ++step_counts[index_of(tasks.step_of(position))].tasks;
        const Terms& terms = *tasks.terms_of(position);
        const Seconds declared = tasks.time_of(position);
        const auto path = static_cast<float>(std::fmax(declared, 0));
        work.push_back(
            {.tasks = {first + position, 1},
             .step = tasks.step_of(position),
             .expected_seconds = declared,
             .most_held = 0,
             .size = std::isnan(tasks.size_of(position)) ? declared : tasks.size_of(position),
             .terms = tasks.terms_of(position),
             .precedence = {terms.priority, path, terms.shape.all_cpus(), path},
             .time_is_declared = !std::isnan(declared)});
    }
}

std::string_view NumberedJob::given_name(TaskNumber task) const {
    return table() ? table()->names()[static_cast<Position>(position_of(task))] : "";
}

bool NumberedJob::reads_parents(std::uint64_t position) const {
    return ShellTemplate(input(position), in_placeholder).has_placeholder();
}

bool NumberedJob::runs_position(std::uint64_t position) const {
    const auto after = std::ranges::upper_bound(queued_, position, {}, &QueuedRange::position);
    return after != queued_.begin() &&
           position - std::prev(after)->position < std::prev(after)->tasks.count;
}

std::uint64_t NumberedJob::position_of(TaskNumber task) const {
    const QueuedRange& range = queued_[std::prev(queued_by_task_.upper_bound(task))->second];
    return range.position + (task - range.tasks.first);
}

bool NumberedJob::runs(TaskNumber task) const {
    const auto after = queued_by_task_.upper_bound(task);
    return after != queued_by_task_.begin() &&
           queued_[std::prev(after)->second].tasks.contains(task);
}

std::vector<TaskRange> NumberedJob::tasks_that_run() const {
    std::vector<TaskRange> tasks;
    for (const QueuedRange& range : queued_) tasks.push_back(range.tasks);
    return tasks;
}

bool NumberedJob::add_queued(TaskNumber task, std::uint64_t position) {
    if (extend_last(queued_, task, position)) return true;
    queued_by_task_[task] = queued_.size();
    queued_.push_back({{task, 1}, position});
    return false;
}

}  // namespace gruppetto
