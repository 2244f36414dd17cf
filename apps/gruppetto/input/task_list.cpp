#include "task_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "replacements.hpp"
#include "text_file.hpp"

namespace gruppetto {
namespace {

// Linux passes at most 128 KiB in one argument, and {out} needs room to grow.
constexpr std::size_t longest_command = 120'000;
constexpr std::uint64_t most_commands = 50'000'000;

bool ends_in_backslash(std::string_view line) {
    return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

void check_command(std::string_view command, const auto& place) {
    if (command.size() > longest_command) {
        throw UsageError(
            fmt::format("{}: the command has {} bytes, and the limit is {}; put it in a script",
                        place(), command.size(), longest_command));
    }
}

// A command may end in the comment `# size=NUMBER`. Either all do, or none.
void take_size(TaskList& tasks, const auto& place) {
    constexpr std::string_view label = " # size=";
    const std::string_view command = trim(tasks.commands.back());
    const auto start = command.rfind(label);
    const std::string_view text =
        start == std::string_view::npos ? "" : command.substr(start + label.size());
    // With a quote after it, the # is part of a string.
    const bool has_size =
        start != std::string_view::npos && text.find_first_of("'\"") == std::string_view::npos;
    if (tasks.commands.size() > 1 && has_size == tasks.sizes.empty()) {
        throw UsageError(
            fmt::format("{}: either every command ends in `# size=NUMBER`, or none", place()));
    }
    if (!has_size) return;
    if (tasks.sizes.emplace_back(parse_number(text).value_or(0)) <= 0) {
        throw UsageError(
            fmt::format("{}: a size is a positive number, not '{}'", place(), printable(text)));
    }
}

// Every combination, with the last source varying fastest.
TaskList expand(const std::string& command, const std::vector<ArgumentTable>& sources) {
    std::uint64_t count = 1;
    for (const ArgumentTable& source : sources)
        count = std::min(count * source.rows.size(), most_commands + 1);
    if (count > most_commands) {
        throw UsageError(fmt::format("the arguments make more than {} commands", most_commands));
    }
    TaskList tasks;
    if (count == 0) return tasks;
    const Replacements replacements(command, sources);
    std::vector<const ArgumentRow*> rows(sources.size());
    for (std::uint64_t task = 0; task < count; ++task) {
        std::uint64_t rest = task;
        for (std::size_t index = sources.size(); index-- > 0;) {
            rows[index] = &sources[index].rows[rest % sources[index].rows.size()];
            rest /= sources[index].rows.size();
        }
        const auto place = [&] { return fmt::format("argument {}", task + 1); };
        check_command(tasks.commands.emplace_back(replacements.fill(rows, task + 1)), place);
        take_size(tasks, place);
    }
    return tasks;
}

}  // namespace

TaskList parse_task_file(std::string_view content, const std::string& name) {
    TaskList tasks{name, {}, {}};
    if (static_cast<std::uint64_t>(std::count(content.begin(), content.end(), '\n')) >
        most_commands)
        throw UsageError(fmt::format("{} has more than {} lines", name, most_commands));
    for (const Line& line : text_lines(content, name)) {
        const auto place = [&] { return fmt::format("{}, line {}", name, line.number); };
        if (trim(line.text).starts_with("#DISBATCH")) {
            throw UsageError(place() +
                             ": #DISBATCH directives are not supported, and skipping one would "
                             "change what runs");
        }
        if (trim(line.text).starts_with('#')) continue;
        check_command(line.text, place);
        if (ends_in_backslash(line.text)) {
            throw UsageError(place() +
                             ": the line ends in a backslash, but each line is a task of its own; "
                             "join the lines");
        }
        tasks.commands.emplace_back(line.text);
        tasks.lines.push_back(line.number);
        take_size(tasks, place);
    }
    return tasks;
}

std::string as_task_line(std::string_view command) {
    const bool survives = !ends_in_backslash(command) && !trim(command).starts_with('#') &&
                          std::none_of(command.begin(), command.end(), [](char letter) {
                              return is_binary_byte(letter) || letter == '\n' || letter == '\r';
                          });
    if (survives) return std::string(command);
    // Quoting hides {out}, so it is passed in from outside the quotes.
    const ShellTemplate text(command, out_placeholder);
    return fmt::format("{}eval {}", text.has_placeholder() ? "gruppetto_out={out}; " : "",
                       shell_quote(text.fill_with_variable("gruppetto_out")));
}

bool has_argument_sources(const std::vector<std::string>& words) {
    return std::any_of(words.begin(), words.end(), is_source_mark);
}

TaskList read_tasks(const std::vector<std::string>& words, const TableFormat& format) {
    const auto first_mark = std::find_if(words.begin(), words.end(), is_source_mark);
    if (first_mark == words.end()) {
        if (words.empty()) throw UsageError("name a task file, or give COMMAND ::: ARG...");
        if (words.size() > 1) {
            throw UsageError(fmt::format(
                "'{}' follows the task file '{}'; for a command with arguments, write "
                "COMMAND ::: ARG..., or COMMAND :::: - to read them from standard input",
                printable(words[1]), printable(words[0])));
        }
        if (format.header || format.colsep)
            throw UsageError(
                "--colsep and --header go with COMMAND :::: FILE, not with a task file");
        return parse_task_file(read_text_file(words[0]), name_of_file(words[0]));
    }
    if (first_mark == words.begin())
        throw UsageError(fmt::format("a command must come before {}", words[0]));
    return expand(join({words.begin(), first_mark}, " "),
                  read_sources({first_mark, words.end()}, format));
}

}  // namespace gruppetto
