// From the user's files and arguments to a list of commands. All failures are UsageError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "argument_table.hpp"
#include "tasks/task_list.hpp"

namespace gruppetto {

struct InputOptions {
    TableFormat format{};
    Attributes attributes{};  // for every task that does not set its own
};

// Gives up the file's text as it goes.
TaskList parse_task_file(TextFile&& file, const Attributes& attributes = {});
// A line for a task file that does what `command` does with those attributes, and is safe to show.
std::string as_task_line(std::string_view command, const Attributes& attributes = {});

bool has_argument_sources(const std::vector<std::string>& words);
// From TASKFILE, or from COMMAND... followed by `::: ARG...` and `:::: FILE...`.
TaskList read_tasks(const std::vector<std::string>& words, const InputOptions& input = {});
// One word is a line for the shell. Several are a program and its arguments, as they are.
TaskList one_task(const std::vector<std::string>& words, const Attributes& attributes);

}  // namespace gruppetto
