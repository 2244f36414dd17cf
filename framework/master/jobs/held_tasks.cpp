#include "master/jobs/held_tasks.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "record/declarations.hpp"

namespace gruppetto {
namespace {

// Reads a list's tasks in order.
class ListReader {
public:
    struct Task {
        std::string_view command;
        std::string_view attributes;
        std::uint64_t line = 0;
        double size = unknown;

        std::string name() const { return Attributes(attributes)[Key::name]; }
    };

    explicit ListReader(const TaskList& list)
        : list_(list), commands_(list.commands.block), attributes_(list.attributes.block) {}

    std::optional<Task> next() {
        if (commands_.empty()) return std::nullopt;
        const std::vector<std::uint64_t>& lines = list_.origins.lines;
        Task task{
            detail::ItemFormat{}.take(commands_), {}, lines.empty() ? index_ + 1 : lines[index_]};
        if (!attributes_.empty()) task.attributes = detail::ItemFormat{}.take(attributes_);
        if (index_ < list_.sizes.size()) task.size = list_.sizes[index_];
        ++index_;
        return task;
    }

private:
    const TaskList& list_;
    std::string_view commands_;
    std::string_view attributes_;
    std::size_t index_ = 0;
};

void append(TaskList& list, const ListReader::Task& task) {
    if (!std::isnan(task.size) || !list.sizes.empty()) {
        list.sizes.resize(list.commands.count, unknown);
        list.sizes.push_back(task.size);
    }
    list.add(task.command, task.attributes);
    list.origins.lines.push_back(task.line);
}

TaskList held_tasks_that(const History& history, const auto& is_wanted) {
    TaskList list;
    const Declarations declared(history);
    each_task(declared.held(), [&](TaskNumber task) {
        if (!is_wanted(task, declared)) return;
        const std::string_view command = history.group_of(task)->name;
        append(list,
               {command, declared.text_of(task), Origins::of_run + task, size_in_comment(command)});
    });
    return list;
}

}  // namespace

TaskList held_tasks(const History& history, const TaskSet& superseded) {
    return held_tasks_that(history, [&](TaskNumber task, const Declarations& declared) {
        return !superseded.contains(task) || !declared.name_of(task).empty();
    });
}

TaskList added_tasks(const History& history, TaskNumber after) {
    if (!history.has_declarations()) return {};
    return held_tasks_that(history, [after](TaskNumber task, const Declarations& declared) {
        return task > after && declared.attributes_of(task).has(Key::added_from);
    });
}

TaskList merged(const TaskList& list, const TaskList& more, bool takes_place) {
    std::unordered_map<std::string, ListReader::Task> named;  // of `more`
    std::vector<ListReader::Task> rest;
    for (ListReader reader(more); const auto task = reader.next();) {
        rest.push_back(*task);
        if (std::string name = task->name(); !name.empty()) named.emplace(std::move(name), *task);
    }
    TaskList both{{list.origins.source.empty() ? more.origins.source : list.origins.source, {}},
                  {}};
    std::set<const char*> placed;  // by where the command lies
    for (ListReader reader(list); const auto task = reader.next();) {
        const auto namesake = named.empty() ? named.end() : named.find(task->name());
        if (namesake != named.end()) placed.insert(namesake->second.command.data());
        append(both, namesake != named.end() && takes_place ? namesake->second : *task);
    }
    for (const ListReader::Task& task : rest) {
        if (!placed.contains(task.command.data())) append(both, task);
    }
    return both;
}

std::vector<std::string> names_with_other_commands(const TaskList& list, const TaskList& more) {
    std::unordered_map<std::string, std::string_view> commands;
    for (ListReader reader(more); const auto task = reader.next();)
        commands[task->name()] = task->command;
    commands.erase("");
    std::vector<std::string> names;
    for (ListReader reader(list); const auto task = reader.next();) {
        const auto namesake = commands.find(task->name());
        if (namesake != commands.end() && namesake->second != task->command)
            names.push_back(namesake->first);
    }
    return names;
}

void override_attributes(TaskList& tasks, const Attributes& attributes) {
    const IndexedTexts before(std::exchange(tasks.attributes, {}));
    for (std::size_t task = 0; task < tasks.commands.count; ++task) {
        Attributes own(before[task]);
        own.override_with(attributes);
        tasks.attributes.add(own.text());
    }
}

Submission submission_of(TaskList tasks, std::shared_ptr<const TaskTable> table) {
    Submission submission{{}, std::move(tasks.origins), std::move(table)};
    submission.job.count = tasks.commands.count;
    submission.job.inputs = std::move(tasks.commands.block);
    if (std::ranges::none_of(tasks.sizes, [](double size) { return std::isnan(size); }))
        submission.job.sizes = std::move(tasks.sizes);
    return submission;
}

Submission submission_with_table(TaskList tasks, const Terms& defaults, StepNames steps) {
    tasks.give_all_attributes();
    auto table = std::make_shared<const TaskTable>(tasks, defaults, std::move(steps));
    return submission_of(std::move(tasks), std::move(table));
}

}  // namespace gruppetto
