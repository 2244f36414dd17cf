#include "tasks/task_list.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gruppetto {

std::string Origins::line_of(std::uint64_t position) const {
    const bool has_line =
        position < lines.size() && lines[position] > 0 && lines[position] < of_run;
    return has_line && !source.empty() ? fmt::format("{}, line {}", source, lines[position]) : "";
}

std::string Origins::place_of(std::uint64_t position) const {
    const std::uint64_t line = position < lines.size() ? lines[position] : position + 1;
    if (line > of_run) return fmt::format("task {} of the run", line - of_run);
    const std::string in_file = line_of(position);
    return in_file.empty() ? fmt::format("argument {}", line) : in_file;
}

std::string_view size_comment(std::string_view command) {
    command = trim(command);
    const std::string_view comment =
        command.substr(std::min(command.rfind(size_label), command.size()));
    // With a quote after it, the # is part of a string.
    return comment.find_first_of("'\"") == std::string_view::npos ? comment : "";
}

double size_in_comment(std::string_view command) {
    const std::string_view comment = size_comment(command);
    return comment.empty() ? unknown
                           : parse_number(comment.substr(size_label.size())).value_or(unknown);
}

}  // namespace gruppetto
