// The input is read as a task file, and as a command followed by a `::::` file, plain or a table.
#include "task_input.hpp"

#include <algorithm>

#include "base/controls.hpp"
#include "base/lines.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "fuzz.hpp"
#include "replacements.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {
namespace {

void read_as_task_file(std::string_view input) {
    const TaskList tasks = parse_task_file({"tasks", std::string(input)});
    const std::vector<std::string_view> views = tasks.commands.views();
    const std::vector<std::string> commands(views.begin(), views.end());
    require(tasks.origins.lines.size() == commands.size(), "each command has its line");
    require(std::adjacent_find(tasks.origins.lines.begin(), tasks.origins.lines.end(),
                               std::greater_equal{}) == tasks.origins.lines.end(),
            "line numbers rise");
    for (const std::string& command : commands) {
        require(!trim(command).empty(), "no command is blank");
        require(!has_controls(as_task_line(command), "\t"), "a command can be shown");
        require(command.find_first_of(std::string_view("\0\n", 2)) == std::string::npos,
                "a command is one line that exec can pass");
    }
    require(parse_task_file({"tasks", join(commands, "\n") + "\n"}).commands.views() == views,
            "a list that is written out reads back the same");
}

void read_as_graph(std::string_view input) {
    TaskList tasks = parse_task_file({"tasks", std::string(input)});
    tasks.give_all_attributes();
    const TaskTable table(tasks, {});
    const Dependencies& dependencies = table.dependencies();
    std::vector<bool> has_come(table.count());
    for (const Position task : dependencies.order()) {
        dependencies.each_parent(dependencies.join_before(task), [&](Position parent) {
            require(has_come[parent], "parents come first");
        });
        has_come[task] = true;
    }
    for (Position task = 0; task < table.count(); ++task) {
        const Attributes attributes = table.attributes_of(task);
        require(Attributes(attributes.text()).text() == attributes.text(),
                "attributes read back the same");
        const std::string folder = folder_name_of(attributes[Key::name]);
        require(!folder.starts_with('.') && folder.find('/') == std::string::npos,
                "a name is one folder");
    }
}

void read_as_arguments(std::string_view input) {
    const TextFile file{"arguments", std::string(input)};
    std::vector<Line> lines;
    for (Lines rest(file); const auto line = rest.next_with_content();) lines.push_back(*line);
    if (lines.empty()) return;
    const ShellTemplate command(lines.front().text, "{}");
    for (const Line& line : lines) {
        const std::string quoted = shell_quote(line.text);
        require(!ShellTemplate(quoted, out_placeholder).has_placeholder(),
                "an argument holds no placeholder");
        if (!quoted.starts_with('$')) {
            require(shell_words(quoted) == std::vector{std::string(line.text)},
                    "a quoted argument is one word");
        }
        require(!command.fill({line.text}).empty(), "a filled command is not empty");
    }
}

void read_as_table(std::string_view input) {
    const std::string command(input.substr(0, input.find('\n')));
    const std::vector sources{parse_table({"table", std::string(input.substr(command.size()))},
                                          {",", input.size() % 2 == 0}, column_names_in(command))};
    const Replacements replacements(command, sources);
    for (const ArgumentRow& row : sources[0].rows) {
        require(row.size() == sources[0].names.size(), "every row has every column");
        require(!replacements.fill({{&row}, 1}).empty(), "a filled command is not empty");
    }
}

}  // namespace

void fuzz(std::string_view input) {
    for (const auto read : {read_as_task_file, read_as_graph, read_as_arguments, read_as_table}) {
        try {
            read(input);
        } catch (const UsageError&) {
            continue;
        }
    }
}

}  // namespace gruppetto
