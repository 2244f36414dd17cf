// One task's attributes, as text: the `#: key=value ...` that may end its line. Failures are
// UsageError, and the caller adds the place.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/resources.hpp"

namespace gruppetto {

enum class Key : std::uint8_t {
    name,
    step,
    size,
    time,
    cpus,
    gpus,
    mem,
    ranks,
    after,
    publish,
    restart,
    priority,
    idempotent,
    retries,
    timeout,
    added_from,  // `gruppetto add` sets it: its directory, as seen from the run's
};
constexpr std::size_t key_count = 16;

std::string_view name_of(Key key);

// A cell of the table row from which a task was made.
struct Cell {
    std::string column;
    std::string value;
};

class Attributes {
public:
    Attributes() = default;
    // `text` is what follows `#:`.
    explicit Attributes(std::string_view text);

    // Empty if it is not set.
    const std::string& operator[](Key key) const { return values_[static_cast<std::size_t>(key)]; }
    std::string& operator[](Key key) { return values_[static_cast<std::size_t>(key)]; }
    bool has(Key key) const { return !(*this)[key].empty(); }
    // Takes each value that `others` sets.
    void override_with(const Attributes& others);
    // On one line. The constructor reads it back.
    std::string text() const;

    // These three check the values. The first two are unknown if they are not set.
    Seconds time() const;
    double size() const;
    Terms terms(Terms defaults) const;
    // Checks all of them.
    void check() const;

    std::vector<Cell> row;

private:
    std::array<std::string, key_count> values_;
};

struct CommentedCommand {
    std::string_view command;
    std::string_view attributes;       // after `#:`; empty if the line has none
    bool has_unknown_comment = false;  // one after `#:` with no known key, which stays in `command`
};
CommentedCommand split_attributes(std::string_view line);

// "8G" or "512M"; a bare number is MB. Units are powers of 1024, as in Slurm.
std::optional<std::uint64_t> parse_memory(std::string_view text);
// The inverse, rounded up to a value that a person would write.
std::string memory_to_ask_for(std::uint64_t bytes);

// For a message: the task's name, or else its number.
std::string label_for(std::uint64_t task, std::string_view name);
// A task's name as the name of one folder.
std::string folder_name_of(std::string_view name);

}  // namespace gruppetto
