// Takes the attributes off the lines of a task file. Failures are UsageError, with the place.
#pragma once

#include <functional>

#include "replacements.hpp"

namespace gruppetto {

using Place = std::function<std::string()>;

// Returns the command. What the line's comment sets replaces what `attributes` has.
std::string_view take_attributes(std::string_view line, Attributes& attributes, const Place& place);
// `pattern` is what the attributes were before their replacement strings were filled in.
std::string checked_text(const Attributes& attributes, const Attributes& pattern,
                         const Place& place);

class AttributeReader {
public:
    struct Task {
        std::string_view command;
        std::string attributes;
    };

    // Of replacement strings, `for_all` may hold only {#}.
    explicit AttributeReader(const Attributes& for_all);

    Task read(std::string_view line, std::uint64_t number, const Place& place);
    // For a line that is only a comment.
    void pass_comment(std::string_view line, const Place& place);

private:
    void warn_once(const Place& place, std::string_view complaint);

    bool has_flags_;
    AttributeReplacements for_all_;
    bool has_warned_ = false;
};

}  // namespace gruppetto
