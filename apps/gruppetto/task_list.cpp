#include "task_list.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// Linux passes at most 128 KiB in one argument, and {out} needs room to grow.
constexpr std::size_t longest_command = 120'000;
constexpr std::uint64_t most_commands = 50'000'000;
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

bool is_source_mark(const std::string& word) {
    return word == ":::" || word == "::::";
}

bool is_binary_byte(char letter) {
    constexpr std::string_view allowed = "\t\n\v\f\r\x1b";
    return static_cast<unsigned char>(letter) < 0x20 &&
           allowed.find(letter) == std::string_view::npos;
}

std::string name_of_file(const std::string& path) {
    return path == "-" ? "standard input" : printable(path, 4096);
}

// Stops at the first sign of binary data, so that a wrong name cannot mean reading a huge file.
std::string read_text_file(const std::string& path) {
    try {
        const Fd file = path == "-" ? Fd(dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
        std::string head(4096, '\0');
        const ssize_t size = read(file.get(), head.data(), head.size());
        head.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
        if (size == 0 || std::any_of(head.begin(), head.end(), is_binary_byte)) return head;
        return head + read_all(file.get(), path);
    } catch (const std::system_error& error) {
        throw UsageError(
            fmt::format("cannot read {}: {}", name_of_file(path), error.code().message()));
    }
}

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

using Source = std::vector<std::string>;

std::vector<Source> read_sources(std::vector<std::string>::const_iterator word,
                                 std::vector<std::string>::const_iterator end) {
    std::vector<Source> sources;
    while (word != end) {
        const bool files = *word++ == "::::";
        const auto next_mark = std::find_if(word, end, is_source_mark);
        if (!files) sources.emplace_back(word, next_mark);
        if (files && word == next_mark) throw UsageError(":::: needs the name of a file");
        for (; files && word != next_mark; ++word) {
            const std::string content = read_text_file(*word);
            Source& source = sources.emplace_back();
            for (const Line& line : text_lines(content, name_of_file(*word)))
                source.emplace_back(line.text);
        }
        word = next_mark;
    }
    return sources;
}

// Every combination, with the last source varying fastest.
TaskList expand(std::string command, const std::vector<Source>& sources) {
    constexpr std::string_view placeholder = "{}";
    if (!ShellTemplate(command, placeholder).has_placeholder()) command += " {}";
    const ShellTemplate pattern(command, placeholder);
    std::uint64_t count = 1;
    for (const Source& source : sources) count = std::min(count * source.size(), most_commands + 1);
    if (count > most_commands) {
        throw UsageError(fmt::format("the arguments make more than {} commands", most_commands));
    }
    TaskList tasks;
    std::vector<std::string_view> values(sources.size());
    for (std::uint64_t task = 0; task < count; ++task) {
        std::uint64_t rest = task;
        for (std::size_t index = sources.size(); index-- > 0;) {
            values[index] = sources[index][rest % sources[index].size()];
            rest /= sources[index].size();
        }
        const auto place = [&] { return fmt::format("argument {}", task + 1); };
        check_command(tasks.commands.emplace_back(pattern.fill(values)), place);
        take_size(tasks, place);
    }
    return tasks;
}

}  // namespace

std::vector<Line> text_lines(std::string_view content, const std::string& name) {
    if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
        throw UsageError(fmt::format("{} is UTF-16 text; save it as UTF-8", name));
    }
    const bool ends_lines_with_cr = content.find('\n') == std::string_view::npos;
    std::vector<Line> lines;
    std::uint64_t number = 0;
    for (std::string_view text : split(content, ends_lines_with_cr ? '\r' : '\n')) {
        ++number;
        if (const auto* byte = std::find_if(text.begin(), text.end(), is_binary_byte);
            byte != text.end()) {
            throw UsageError(fmt::format("{} is binary, not text: line {} holds the byte 0x{:02x}",
                                         name, number, static_cast<int>(*byte)));
        }
        // On any line, because files get joined.
        while (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
        while (text.ends_with('\r')) text.remove_suffix(1);
        if (text.find('\r') != std::string_view::npos) {
            throw UsageError(
                fmt::format("{}, line {}: a carriage return stands in mid-line; save the file with "
                            "one kind of line ending",
                            name, number));
        }
        if (!trim(text).empty()) lines.push_back({number, text});
    }
    return lines;
}

TaskList parse_task_file(std::string_view content, const std::string& name) {
    TaskList tasks{name, {}, {}};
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

TaskList read_tasks(const std::vector<std::string>& words) {
    const auto first_mark = std::find_if(words.begin(), words.end(), is_source_mark);
    if (first_mark == words.end()) {
        if (words.empty()) throw UsageError("name a task file, or give COMMAND ::: ARG...");
        if (words.size() > 1) {
            throw UsageError(
                fmt::format("'{}' follows the task file '{}'; for a command with arguments, write "
                            "COMMAND ::: ARG...",
                            printable(words[1]), printable(words[0])));
        }
        return parse_task_file(read_text_file(words[0]), name_of_file(words[0]));
    }
    if (first_mark == words.begin())
        throw UsageError(fmt::format("a command must come before {}", words[0]));
    return expand(join({words.begin(), first_mark}, " "), read_sources(first_mark, words.end()));
}

}  // namespace gruppetto
