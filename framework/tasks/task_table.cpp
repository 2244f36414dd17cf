#include "tasks/task_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto {

namespace fs = std::filesystem;

StepId StepNames::id_of(std::string name) {
    constexpr std::size_t most_named_steps = 1024;
    if (names_.size() >= most_named_steps && !ids_.contains(name)) name.clear();
    const auto [step, is_new] =
        ids_.try_emplace(name, StepId{static_cast<std::uint32_t>(names_.size())});
    if (is_new) names_.push_back(std::move(name));
    return step->second;
}

// Reads the tasks one by one.
class TaskTable::Builder {
public:
    Builder(TaskTable& table, const TaskList& list, const Terms& defaults)
        : table_(table), list_(list), defaults_(defaults) {}

    void add(Position task, std::string_view command) try {
        const Attributes attributes = table_.attributes_of(task);
        for (std::size_t key = 0; key < key_count; ++key) {
            if (attributes.has(static_cast<Key>(key))) table_.used_.set(key);
        }
        names_.add(attributes[Key::name]);
        table_.has_folder_.push_back(ShellTemplate(command, out_placeholder).has_placeholder());
        check_placeholders(attributes, command, table_.has_folder_.back());
        add_kind(task, attributes.terms(defaults_),
                 table_.steps_.id_of(step_name_of(attributes, command)));
        add_number(table_.times_, task, attributes.time());
        add_number(table_.sizes_, task,
                   attributes.has(Key::size) || task >= list_.sizes.size() ? attributes.size()
                                                                           : list_.sizes[task]);
        if (attributes.has(Key::publish))
            published_.emplace_back(publish_path_of(attributes, fs::current_path()) / "", task);
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}: {}", place_of(task), error.what()));
    }

    void finish() {
        table_.names_ = Names(std::move(names_));
        if (const auto repeat = table_.names_.find_repeat()) {
            throw UsageError(
                fmt::format("{}: the name '{}' is taken, by {}", place_of(repeat->second),
                            printable(table_.names_[repeat->first]), place_of(repeat->first)));
        }
        check_publish_paths();
        if (!table_.uses(Key::after)) return;
        table_.dependencies_ = Dependencies(
            table_.count(), table_.names_,
            [this](Position task) { return table_.attributes_of(task)[Key::after]; },
            [this](Position task) { return place_of(task); });
    }

private:
    std::string place_of(Position task) const { return list_.origins.place_of(task); }

    static void check_placeholders(const Attributes& attributes, std::string_view command,
                                   bool has_folder) {
        for (const Key key : {Key::publish, Key::restart}) {
            if (attributes.has(key) && !has_folder) {
                throw UsageError(fmt::format(
                    "{} is about the task's {{out}} folder, but the command has no {{out}}",
                    name_of(key)));
            }
        }
        // Throws where a placeholder cannot be filled safely.
        if (attributes.has(Key::ranks)) ShellTemplate(command, mpirun_placeholder).fill({" "});
    }

    void add_kind(Position task, const Terms& terms, StepId step) {
        std::vector<Kind>& kinds = table_.kinds_;
        const auto [kind, is_new] = kind_indices_.try_emplace({terms, step}, kinds.size());
        table_.kinds_of_.push_back(kind->second);
        if (!is_new) return;
        kinds.push_back({std::make_shared<const Terms>(terms), step});
        table_.shapes_.try_emplace(terms.shape, place_of(task));
    }

    template <class Number>
    void add_number(std::vector<Number>& numbers, Position task, double number) const {
        if (std::isnan(number)) return;
        numbers.resize(list_.commands.count, static_cast<Number>(unknown));
        numbers[task] = static_cast<Number>(number);
    }

    // Each path ends in a slash, so those inside it follow it directly.
    void check_publish_paths() {
        std::ranges::sort(published_);
        for (std::size_t index = 1; index < published_.size(); ++index) {
            const auto& [outer, first] = published_[index - 1];
            const auto& [path, second] = published_[index];
            if (!path.starts_with(outer)) continue;
            throw UsageError(fmt::format("{}: it publishes to '{}', {} {} does", place_of(second),
                                         printable(table_.attributes_of(second)[Key::publish]),
                                         path == outer ? "as" : "inside the path to which",
                                         place_of(first)));
        }
    }

    TaskTable& table_;
    const TaskList& list_;
    const Terms& defaults_;
    PackedTexts names_;

    std::map<std::pair<Terms, StepId>, std::uint32_t> kind_indices_;
    std::vector<std::pair<std::string, Position>> published_;
};

TaskTable::TaskTable(TaskList& list, const Terms& defaults, StepNames steps)
    : texts_(std::exchange(list.attributes, {})), steps_(std::move(steps)) {
    Builder builder(*this, list, defaults);
    kinds_of_.reserve(list.commands.count);
    std::string_view commands = list.commands.block;
    for (Position task = 0; task < list.commands.count; ++task)
        builder.add(task, detail::ItemFormat{}.take(commands));
    builder.finish();
}

bool TaskTable::has_shapes() const {
    return uses(Key::cpus) || uses(Key::gpus) || uses(Key::mem) || uses(Key::ranks);
}

bool TaskTable::needs_graph() const {
    std::bitset<key_count> others = used_;
    for (const Key key : {Key::name, Key::publish, Key::added_from})
        others.reset(static_cast<std::size_t>(key));
    return others.any();
}

std::vector<Terms> TaskTable::all_terms() const {
    std::vector<Terms> terms;
    terms.reserve(kinds_.size());
    for (const Kind& each : kinds_) terms.push_back(*each.terms);
    return terms;
}

std::string step_name_of(const Attributes& attributes, std::string_view command) {
    if (attributes.has(Key::step)) return attributes[Key::step];
    const std::string program = program_of(command);
    return program.empty() ? std::string(split_once(trim(command), ' ').first) : program;
}

fs::path directory_of(const Attributes& attributes, const fs::path& workdir) {
    const fs::path directory = (workdir / attributes[Key::added_from] / "").lexically_normal();
    return directory.has_relative_path() ? directory.parent_path() : directory;
}

fs::path publish_path_of(const Attributes& attributes, const fs::path& workdir) {
    return (directory_of(attributes, workdir) / attributes[Key::publish] / "")
        .lexically_normal()
        .parent_path();
}

void check_shapes(const ShapesInUse& shapes, const std::vector<Capacity>& nodes) {
    const std::vector<Room> rooms(nodes.begin(), nodes.end());
    for (const auto& [shape, place] : shapes) {
        if (nodes.empty() || could_hold(rooms, shape)) continue;
        const auto most = [&](auto member) { return std::ranges::max(nodes, {}, member).*member; };
        std::string offer = counted(most(&Capacity::cpus), "CPU");
        if (shape.gpus > 0) offer += " and " + counted(most(&Capacity::gpus), "GPU");
        if (shape.memory > 0 && most(&Capacity::memory) != unknown_memory)
            offer += fmt::format(", and {} of memory", format_bytes(most(&Capacity::memory)));
        throw UsageError(fmt::format(
            "{}: no node can hold the task: it needs {}; {} {}", place, describe(shape),
            nodes.size() == 1 ? "the only node offers"
                              : fmt::format("the {} nodes each offer at most", nodes.size()),
            offer));
    }
}

}  // namespace gruppetto
