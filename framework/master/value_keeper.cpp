#include "master/value_keeper.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "kernels/kernel_table.hpp"
#include "record/value_text.hpp"

namespace gruppetto {
namespace {

// The end of an entry that begins at `first`. Damage to an entry loses all of it, so it is small.
std::uint64_t end_of_entry(const NumberedJob& job, std::uint64_t first, std::uint64_t end) {
    constexpr std::size_t most_bytes = 1U << 20U;
    if (!job.borrowed(first).empty()) return first + 1;
    std::uint64_t position = first + 1;
    while (position < end && job.borrowed(position).empty() &&
           job.inputs(first, position + 1 - first).size() <= most_bytes)
        ++position;
    return position;
}

// What is not kept of `side`, if anything.
std::optional<std::string> part_left_out(const char* side, std::string_view type) {
    const std::optional<ValueLayout> layout = parse_layout(type);
    const std::optional<std::string> path = layout ? layout->archived_part() : "";
    return path ? std::optional(side + *path) : std::nullopt;
}

}  // namespace

std::string brief_input(const NumberedJob& job, std::uint64_t position) {
    constexpr std::size_t enough = 4096;
    const std::optional<ValueLayout> layout = readable_layout(job.content().types.input);
    if (!layout || layout->form == ValueLayout::Form::opaque) return {};
    const std::string_view input = job.input(position);
    if (input.data() == nullptr) return {};  // it was too large
    const std::string_view rest = job.borrowed(position);
    return rest.empty() ? brief_value(*layout, input)
                        : brief_value(*layout, Bytes(input).append(rest.substr(0, enough)));
}

void keep_inputs(const NumberedJob& job, QueuedRange range, const Catalogue::Journal& journal) {
    const std::string name = kernel_name(job.step());
    const detail::KernelEntry& kernel = kernel_entry(job.step());
    InputsKept kept{range.tasks,
                    name,
                    {},
                    job.content().types.result,
                    kernel.input.fixed_size,
                    kernel.result.fixed_size,
                    {}};
    if (!readable_layout(job.content().types.input)) return journal(kept);

    kept.input_type = job.content().types.input;
    const std::uint64_t end = range.position + range.tasks.count;
    for (std::uint64_t first = range.position; first < end; first += kept.tasks.count) {
        kept.tasks = range.tasks.part(first - range.position,
                                      end_of_entry(job, first, end) - range.position);
        kept.inputs = job.inputs(first, kept.tasks.count);
        Bytes joined;
        if (const std::string_view rest = job.borrowed(first); !rest.empty()) {
            kernel.input.append(joined, [&](Bytes& out) { out.append(job.input(first)) += rest; });
            kept.inputs = joined;
        }
        journal(kept);
    }
}

ValueKeeper::ValueKeeper(bool is_on, const History& past) : is_on_(is_on) {
    if (!is_on) return;
    past.replay_only<InputsKept>([&](const InputsKept& kept) {
        was_kept_.resize(past.last_task() + 1);
        for (TaskNumber task = kept.tasks.first;
             task < was_kept_.size() && kept.tasks.contains(task); ++task)
            was_kept_[task] = true;
    });
}

std::optional<std::string> ValueKeeper::admit(const NumberedJob& job,
                                              const Catalogue::Journal& journal) {
    if (!is_on_) return {};
    for (const auto& [tasks, position] : job.standing()) {
        for (std::uint64_t from = 0, to = 0; from < tasks.count; from = to) {
            const bool has_them = was_kept(tasks.first + from);
            while (to < tasks.count && was_kept(tasks.first + to) == has_them) ++to;
            if (!has_them) keep_inputs(job, {tasks.part(from, to), position + from}, journal);
        }
    }
    if (!kernels_seen_.insert(job.step()).second) return {};
    std::vector<std::string> parts;
    if (auto part = part_left_out("input", job.content().types.input)) parts.push_back(*part);
    if (auto part = part_left_out("result", job.content().types.result)) parts.push_back(*part);
    if (parts.empty()) return {};
    return fmt::format(
        "--keep-values leaves out {} of {}: it cannot read a type that has a `serialize` function, "
        "or that holds itself",
        join(parts, " and "), printable(kernel_name(job.step())));
}

}  // namespace gruppetto
