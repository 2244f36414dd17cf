#include "master/jobs/revision.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace gruppetto {

std::uint64_t distinction_of(const Attributes& attributes) {
    std::string text;
    const auto add = [&](Key key) {
        if (attributes.has(key)) text += fmt::format("{}={}\n", name_of(key), attributes[key]);
    };
    add(Key::name);
    if (!attributes.has(Key::name)) {
        add(Key::after);
        add(Key::publish);
    }
    if (attributes[Key::added_from] != ".") add(Key::added_from);
    return text.empty() ? 0 : hash_bytes(text);
}

Revision::Revision(Inputs inputs, std::vector<TaskNumber> numbers)
    : in_(std::move(inputs)),
      dependencies_(in_.table.dependencies()),
      numbers_(std::move(numbers)),
      has_same_parents_(numbers_.size()) {
    reasons_.reserve(numbers_.size());
    for (Position position = 0; position < numbers_.size(); ++position)
        reasons_.push_back(own_reason_of(position));
    if (in_.past.last_task() == 0) return;
    won_at_.resize(in_.past.last_task() + 1);
    in_.past.replay_only<AttemptEnded>([this](const AttemptEnded& ended) {
        const AttemptFact& attempt = ended.attempt;
        if (attempt.outcome == Outcome::succeeded) won_at_[attempt.tasks.first] = attempt.end;
    });
    find_replaced();
    compare_parents();
    do {
        follow_parents();
    } while (find_lost_folders());
}

Revision::Reason Revision::own_reason_of(Position position) const {
    if (is_new(position)) return Reason::is_new;
    if (in_.past.status(numbers_[position]) == TaskStatus::succeeded) return Reason::has_result;
    if (in_.past.status(numbers_[position]) == TaskStatus::cancelled) return Reason::is_cancelled;
    return in_.failure_stands(numbers_[position]) ? Reason::failure_stands : Reason::has_no_result;
}

void Revision::find_replaced() {
    for (TaskNumber task = 1; task <= in_.past.last_task(); ++task) {
        const std::string_view name = in_.declared.name_of(task);
        const auto position = name.empty() ? std::nullopt : in_.table.names().find(name);
        if (!position || numbers_[*position] == task) continue;
        if (in_.past.status(task) == TaskStatus::dropped) continue;
        replaced_.push_back(task);
        reasons_[*position] = Reason::has_changed;
    }
}

std::vector<TaskRange> Revision::parents_of(JoinId join) const {
    std::vector<TaskRange> parents;
    dependencies_.each_parent(join,
                              [&](Position parent) { append_task(parents, numbers_[parent]); });
    return parents;
}

void Revision::compare_parents() {
    // Each pair of a join and an earlier list is compared once, however many tasks have it.
    constexpr std::size_t worth_remembering = 2;
    std::map<std::pair<JoinId, std::size_t>, bool> compared;
    for (Position position = 0; position < numbers_.size(); ++position) {
        if (is_new(position)) continue;
        const JoinId join = dependencies_.join_before(position);
        const std::pair key(join, in_.declared.parents_key_of(numbers_[position]));
        const auto known = compared.find(key);
        const bool is_same =
            known != compared.end()
                ? known->second
                : std::ranges::equal(parents_of(join), in_.declared.parents_of(numbers_[position]));
        if (dependencies_.children(join).size() >= worth_remembering) compared[key] = is_same;
        has_same_parents_[position] = is_same;
        if (!is_same && !is_cancelled(position)) reasons_[position] = Reason::has_other_parents;
    }
}

// A parent whose result is newer than its child's ran again while the child was not in the list.
void Revision::follow_parents() {
    std::vector<Seconds> newest_parent(dependencies_.joins());
    for (const Position position : dependencies_.order()) {
        const JoinId before = dependencies_.join_before(position);
        const Seconds newest = before == JoinId::none ? 0 : newest_parent[index_of(before)];
        const bool is_behind =
            has_result(position) ? newest > won_at(numbers_[position]) : newest == never;
        if (is_behind && !is_new(position) && !is_cancelled(position))
            reasons_[position] = Reason::follows_parent;
        const Seconds own = has_result(position) ? won_at(numbers_[position]) : never;
        for (const JoinId join : dependencies_.joins_after(position))
            newest_parent[index_of(join)] = std::max(newest_parent[index_of(join)], own);
    }
}

// Children first, as a parent that has to run needs its own parents' folders.
bool Revision::find_lost_folders() {
    bool has_found = false;
    std::vector<bool> is_checked(dependencies_.joins());
    const std::vector<Position>& order = dependencies_.order();
    for (auto child = order.rbegin(); child != order.rend(); ++child) {
        const JoinId join = dependencies_.join_before(*child);
        if (join == JoinId::none || !runs(*child) || is_checked[index_of(join)] ||
            !in_.reads_parents(*child))
            continue;
        is_checked[index_of(join)] = true;
        dependencies_.each_parent(join, [&](Position parent) {
            if (!has_result(parent) || !in_.table.has_folder(parent)) return;
            const auto folder = in_.folder.result_of(numbers_[parent], in_.table.names()[parent]);
            std::error_code unreadable;
            if (std::filesystem::exists(folder, unreadable) || unreadable) return;
            reasons_[parent] = Reason::folder_is_gone;
            has_found = true;
        });
    }
    return has_found;
}

std::vector<TaskNumber> Revision::with_outdated_files() const {
    std::vector<TaskNumber> tasks = replaced_;
    for (Position position = 0; position < count(); ++position) {
        if (!is_outdated(position) || !in_.table.has_folder(position)) continue;
        const TaskStatus status = in_.past.status(numbers_[position]);
        if (status == TaskStatus::succeeded || status == TaskStatus::failed ||
            in_.table.terms_of(position)->restarts)
            tasks.push_back(numbers_[position]);
    }
    return tasks;
}

std::vector<TaskRange> Revision::blocked() const {
    std::vector<bool> is_blocked(dependencies_.joins());
    std::vector<TaskNumber> tasks;
    for (const Position position : dependencies_.order()) {
        if (has_result(position)) continue;
        if (runs(position)) {
            const JoinId before = dependencies_.join_before(position);
            if (before == JoinId::none || !is_blocked[index_of(before)]) continue;
            tasks.push_back(numbers_[position]);
        }
        for (const JoinId join : dependencies_.joins_after(position))
            is_blocked[index_of(join)] = true;
    }
    return TaskSet(std::move(tasks)).ranges();
}

std::string Revision::why(Position position) const {
    const TaskStatus status = in_.past.status(numbers_[position]);
    switch (reasons_[position]) {
        case Reason::is_new:
            return "it is new";
        case Reason::has_changed:
            return "its command has changed";
        case Reason::folder_is_gone:
            return "its folder is gone, and a task after it needs that";
        case Reason::has_other_parents:
            return "it comes after other tasks than before";
        case Reason::follows_parent:
            break;
        default:
            return status == TaskStatus::failed ? "it has failed" : "it has no result";
    }
    for (const PositionRange range : dependencies_.parents(dependencies_.join_before(position))) {
        for (Position parent = range.first; parent < range.end; ++parent) {
            const std::string name = printable(in_.table.names()[parent]);
            if (!has_result(parent)) return fmt::format("it comes after {}, which runs", name);
        }
    }
    return "a task that it comes after has run again";
}

void Revision::declare(const std::function<void(const Entry&)>& journal) const {
    std::unordered_map<JoinId, TaskNumber> first_child;
    for (Position position = 0; position < numbers_.size(); ++position) {
        const TaskNumber task = numbers_[position];
        const std::string_view text = in_.table.text_of(position);
        if (text == in_.declared.text_of(task) && (is_new(position) || has_same_parents_[position]))
            continue;
        TaskDeclared declared{task, in_.table.names()[position], text, {}};
        const JoinId join = dependencies_.join_before(position);
        if (dependencies_.children(join).size() > 1)
            declared.parents_as = first_child.try_emplace(join, task).first->second;
        if (declared.parents_as == task) declared.parents_as = 0;
        if (declared.parents_as == 0) declared.parents = parents_of(join);
        journal(declared);
    }
}

}  // namespace gruppetto
