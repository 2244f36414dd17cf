#include "record/declarations.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {

Declarations::Declarations(const History& history) : history_(history) {
    if (!history.has_declarations()) return;
    // Growing would hold two copies for a moment, and what is not used of these costs no memory.
    parents_.reserve(history.last_task());
    ends_.reserve(history.last_task() + 1);
    history.replay_only<TaskDeclared>([this](const TaskDeclared& declared) { take(declared); });
}

void Declarations::take(const TaskDeclared& declared) {
    if (history_.status(declared.task) == TaskStatus::absent) return;
    tasks_.resize(history_.last_task() + 1);
    std::uint32_t parents = of(declared.parents_as).parents;
    if (!declared.parents.empty()) {
        for (const TaskRange range : declared.parents) {
            if (range.end() <= tasks_.size()) parents_.push_back(range);
        }
        parents = static_cast<std::uint32_t>(ends_.size());
        ends_.push_back(static_cast<std::uint32_t>(parents_.size()));
    }
    const std::string_view name = declared.name;
    const std::string_view text = declared.attributes;
    const char* const start = name.empty() ? text.data() : name.data();
    tasks_[declared.task] = {start, static_cast<std::uint32_t>(name.size()),
                             static_cast<std::uint32_t>(text.empty() ? 0 : text.data() - start),
                             static_cast<std::uint32_t>(text.size()), parents};
}

const Declarations::Declared& Declarations::of(TaskNumber task) const {
    static const Declared none;
    // A walk over all tasks would otherwise leave the whole journal in memory.
    constexpr std::uint32_t lookups_per_release = 1U << 16U;
    if (++lookups_ % lookups_per_release == 0) history_.release_pages();
    return task < tasks_.size() ? tasks_[task] : none;
}

// A later version may have keys that this one lacks, and the task still has its name.
Attributes Declarations::attributes_of(TaskNumber task) const try {
    return Attributes(text_of(task));
} catch (const UsageError&) {
    Attributes attributes;
    attributes[Key::name] = name_of(task);
    return attributes;
}

std::span<const TaskRange> Declarations::parents_of(TaskNumber task) const {
    const std::size_t list = of(task).parents;
    if (list == 0) return {};
    return std::span(parents_).first(ends_[list]).subspan(ends_[list - 1]);
}

std::size_t Declarations::longest_name() const {
    std::size_t longest = 0;
    for (const Declared& task : tasks_) longest = std::max(longest, task.name().size());
    return longest;
}

// A task whose command has changed is dropped, and leaves its name to a new one.
TaskNumber Declarations::find(std::string_view word) const {
    if (const auto number = parse_count(word))
        return history_.status(*number) == TaskStatus::absent ? 0 : *number;
    TaskNumber found = 0;
    for (TaskNumber task = 1; task < tasks_.size() && !word.empty(); ++task) {
        if (name_of(task) == word && (found == 0 || history_.status(task) != TaskStatus::dropped))
            found = task;
    }
    return found;
}

std::vector<TaskRange> Declarations::held() const {
    std::vector<TaskRange> listed;
    TaskNumber unlisted = 1;  // no list is written for tasks that just follow each other
    history_.replay_only<TasksListed>([&](const TasksListed& list) {
        listed = list.ranges;
        unlisted = list.first_unlisted;
    });
    if (unlisted <= history_.last_task())
        listed.push_back({unlisted, history_.last_task() + 1 - unlisted});
    std::vector<TaskRange> held;
    for (const TaskRange range : listed) {
        for (TaskNumber task = range.first; task < range.end(); ++task) {
            const TaskStatus status = history_.status(task);
            if (status != TaskStatus::absent && status != TaskStatus::dropped)
                append_task(held, task);
        }
    }
    return held;
}

std::vector<bool> Declarations::with_descendants(const std::vector<TaskNumber>& tasks) const {
    std::unordered_multimap<TaskNumber, std::size_t> lists_with;  // each parent
    std::unordered_multimap<std::size_t, TaskNumber> children;    // of each list
    for (TaskNumber task = 1; task < tasks_.size(); ++task) {
        const std::size_t list = tasks_[task].parents;
        if (list == 0 || history_.status(task) == TaskStatus::dropped) continue;
        for (const TaskRange range :
             children.contains(list) ? std::span<const TaskRange>() : parents_of(task)) {
            for (TaskNumber parent = range.first; parent < range.end(); ++parent)
                lists_with.emplace(parent, list);
        }
        children.emplace(list, task);
    }
    std::vector<bool> reached(history_.last_task() + 1);
    for (std::vector<TaskNumber> open = tasks; !open.empty();) {
        const TaskNumber task = open.back();
        open.pop_back();
        if (reached[task]) continue;
        reached[task] = true;
        for (auto [list, end] = lists_with.equal_range(task); list != end; ++list) {
            for (auto [child, last] = children.equal_range(list->second); child != last; ++child)
                open.push_back(child->second);
            children.erase(list->second);
        }
    }
    return reached;
}

}  // namespace gruppetto
