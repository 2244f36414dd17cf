// GNU parallel's replacement strings, such as {}, {/.}, {2} and {name}. Failures are UsageError.
#pragma once

#include "argument_table.hpp"
#include "base/shell.hpp"
#include "tasks/attributes.hpp"

namespace gruppetto {

// Whatever the command has in braces that may be a column's name, with and without its ending.
std::vector<std::string> column_names_in(const std::string& command);

// One row of each source, and the task's place in the input.
struct Combination {
    std::vector<const ArgumentRow*> rows;
    std::uint64_t number = 0;
};

// What the replacement strings stand for.
class Columns {
public:
    using Modifier = std::string (*)(std::string_view);
    struct Use {
        enum class Of { all, column, number } of = Of::all;
        std::size_t column = 0;
        Modifier modify = nullptr;
    };

    explicit Columns(const std::vector<ArgumentTable>& sources);

    // `name` is without its braces.
    std::optional<Use> use_of(std::string_view name) const;
    // For one that has no use: throws if it looks like a column's mistyped name or number.
    void refuse_if_misspelt(std::string_view braced, Quoting quoting) const;
    static std::vector<std::string> words_for(const Use& use, const Combination& values);
    // With names that differ: a column's number stands in for one that is missing or taken.
    std::vector<Cell> cells_of(const Combination& values) const;

private:
    ArgumentRow names_;
    ArgumentRow distinct_names_;
};

// In a command, where each value is quoted for the shell.
class Replacements {
public:
    // If the command has no replacement string, the arguments are appended to it. `attributes` tell
    // whether {in} and {mpirun} are special.
    Replacements(const std::string& command, const std::vector<ArgumentTable>& sources,
                 const Attributes& attributes = {});

    std::string fill(const Combination& values) const;

private:
    ShellTemplate parse(const std::string& command);
    bool recognise(std::string_view braced, Quoting quoting);

    Columns columns_;
    bool has_parents_;
    bool has_ranks_;
    std::vector<Columns::Use> uses_;
    bool begins_with_value_ = false;
    ShellTemplate template_;
};

// In the values of attributes, where each value stays the text that it is.
class AttributeReplacements {
public:
    AttributeReplacements(Attributes attributes, const Columns& columns);

    Attributes fill(const Combination& values) const;

private:
    struct Hole {
        Key key{};
        std::size_t at = 0;
        std::size_t length = 0;
        Columns::Use use;
    };

    Attributes attributes_;
    std::vector<Hole> holes_;  // the last of each value first
};

}  // namespace gruppetto
