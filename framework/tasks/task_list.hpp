// Commands as the user has given them, before their attributes are read as a whole.
#pragma once

#include "tasks/attributes.hpp"
#include "tasks/packed_texts.hpp"

namespace gruppetto {

// Where a list's tasks were written.
struct Origins {
    // For a task that comes from the run's own record, in place of its line.
    static constexpr std::uint64_t of_run = std::uint64_t{1} << 63U;

    std::string source;  // the task file or the table, if there is one
    // For each task, its line there or else its place among the arguments; or `of_run` plus its
    // number. It may be empty if there is no source.
    std::vector<std::uint64_t> lines;

    // "tasks.txt, line 7"; empty if it has no line.
    std::string line_of(std::uint64_t position) const;
    // The same, or whatever else leads the user to the task.
    std::string place_of(std::uint64_t position) const;
};

struct TaskList {
    Origins origins;
    PackedTexts commands;
    PackedTexts attributes{};     // as Attributes::text() gives them; none until a task has any
    std::vector<double> sizes{};  // from `# size=`, or none; unknown for a task that lacks it

    // `text` is the task's attributes.
    void add(std::string_view command, std::string_view text) {
        if (!text.empty()) give_all_attributes();
        if (!text.empty() || attributes.count > 0) attributes.add(text);
        commands.add(command);
    }
    // So that it gets a table, even if all are empty.
    void give_all_attributes() {
        while (attributes.count < commands.count) attributes.add({});
    }

    void fields(auto& visit) {
        visit(origins.source, origins.lines, commands.block, commands.count, attributes.block,
              attributes.count, sizes);
    }
};

constexpr std::string_view size_label = " # size=";
// A command may end in the comment `# size=NUMBER`. Empty if it does not.
std::string_view size_comment(std::string_view command);
// Unknown if it does not.
double size_in_comment(std::string_view command);

}  // namespace gruppetto
