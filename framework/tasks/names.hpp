// The names of a list's tasks, and the tasks that a name or a glob stands for.
#pragma once

#include <optional>
#include <utility>

#include "tasks/packed_texts.hpp"

namespace gruppetto {

// A task's place in its list, from 0.
using Position = std::uint32_t;

class Names {
public:
    // One for each task; empty for a task that has none.
    explicit Names(PackedTexts names = {});

    std::string_view operator[](Position position) const { return names_[position]; }
    // The first two tasks that have one name, if there are any.
    std::optional<std::pair<Position, Position>> find_repeat() const;
    std::optional<Position> find(std::string_view name) const;
    // In the order of the list. A name that looks like a glob stands for its own task alone.
    std::vector<Position> matching(const std::string& glob) const;

private:
    std::vector<Position> ending_in(std::string_view suffix) const;

    IndexedTexts names_;
    std::vector<Position> by_name_;
    // Made when a glob first needs it, so that globs such as *-sample7 do not each read all names.
    mutable std::vector<Position> by_ending_;
};

// The items of `after`, which commas separate. A backslash keeps a comma or a wildcard as it is.
std::vector<std::string> split_globs(std::string_view list);
// An item that matches only `text`.
std::string escape_glob(std::string_view text);

}  // namespace gruppetto
