#include "tasks/task_list.hpp"

#include <fmt/core.h>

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

}  // namespace gruppetto
