#include "table_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/hints.hpp"
#include "base/text.hpp"
#include "habits.hpp"
#include "task_input.hpp"

namespace gruppetto {
namespace {

// GNU parallel's --header takes a value: a colon for names, or a number of lines to skip.
void drop_header_value(Arguments& arguments) {
    const auto sources = std::find_if(arguments.begin(), arguments.end(), is_source_mark);
    const auto flag = std::find_if(arguments.begin(), sources, [](const std::string& word) {
        return word == "--header" || word == "--header=:";
    });
    if (flag == sources || std::exchange(*flag, "--header") != "--header" || flag + 1 == sources)
        return;
    if (flag[1] == ":" || flag[1] == "1") {
        arguments.erase(flag + 1);
    } else if (parse_count(flag[1])) {
        throw UsageError(fmt::format(
            "--header {} is GNU parallel's; write --header for one line of names, and cut off "
            "other lines with tail",
            flag[1]));
    }
}

// Refuses values that are special to GNU parallel, and that our options would take for a path.
void refuse_parallel_values(const CommandLine& line) {
    for (const Arguments& use : line.given()) {
        if (use[0] == "--joblog" && (use[1] == "-" || use[1].starts_with('+'))) {
            throw UsageError(fmt::format(
                "--joblog {} is GNU parallel's; name a file, to which only --resume adds",
                as_typed(use[1])));
        }
        std::error_code absent;
        if (use[0] == "--workdir" && (use[1] == "..." || use[1].find('{') != std::string::npos) &&
            !std::filesystem::exists(use[1], absent)) {
            throw UsageError(fmt::format(
                "--workdir {} is GNU parallel's; for a folder of each task's own, write "
                "'cd {} && COMMAND'",
                as_typed(use[1]), use[1] == "..." ? "{out}" : printable(use[1])));
        }
    }
}

[[noreturn]] void advise_on(const UnknownOption& error, OptionAdvice own_advice) {
    if (error.follows_positional) {
        throw UsageError(fmt::format(
            "{}; if it is a command's, end the line with ::: ARG..., or with :::: - to read "
            "arguments from standard input",
            error.what()));
    }
    auto advice = own_advice != nullptr ? own_advice(error.word, error.next) : std::nullopt;
    if (!advice) advice = advice_on_parallel_option(error.word, error.next);
    throw UsageError(advice.value_or(error.what()));
}

}  // namespace

void add_comment_option(CommandLine& line, std::string& comment) {
    line.option(
        "--comment", "TEXT",
        [&comment](const std::string& text) {
            comment = trim(text);
            if (comment.empty()) throw UsageError("--comment takes a text such as '#', in quotes");
        },
        "Skip a file's lines that start with TEXT, such as '#'");
}

void add_table_options(CommandLine& line, TableFormat& format) {
    line.option(
        "--colsep", "RE", [&format](const std::string& text) { format.colsep = text; },
        "Split each argument into columns {1}, {2}, ... at RE, such as , or '\\t'");
    line.flag("--header", format.header,
              "The first value or line of each source names its columns");
    add_comment_option(line, format.comment);
    line.flag("-0,--null", format.nul_separated,
              "NUL bytes end a file's entries, as from find -print0");
}

bool is_table_option(const std::string& name) {
    return name == "--colsep" || name == "--header" || name == "--comment" || name == "--null";
}

Arguments parse_task_words(CommandLine& line, Arguments arguments, OptionAdvice own_advice) {
    drop_header_value(arguments);
    try {
        Arguments words = line.parse(arguments, has_argument_sources(arguments));
        refuse_parallel_values(line);
        return words;
    } catch (const UnknownOption& error) {
        advise_on(error, own_advice);
    }
}

}  // namespace gruppetto
