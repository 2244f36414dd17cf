// The flags that set an attribute for every task, and those that only commands have use for.
#pragma once

#include "launch/command_line.hpp"
#include "task_input.hpp"

namespace gruppetto {

struct CommandOptions {
    InputOptions input;
    Seconds grace = 30;
    std::uint64_t node_memory = 0;
    bool is_open = false;
    Seconds idle_timeout = 600;
};

// For `run` and `submit`, whose own --cpus-per-task and the like become attributes where they hold
// a replacement string.
void add_command_options(CommandLine& line, CommandOptions& options);
// For `add`, in which all of them are attributes.
void add_input_options(CommandLine& line, InputOptions& input);
// `use` is one of CommandLine::given().
bool sets_attribute(const Arguments& use);
bool is_for_commands_only(const Arguments& use);

}  // namespace gruppetto
