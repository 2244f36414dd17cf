#include "attribute_reader.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view no_known_key =
    "the comment after #: has no known key, such as name= or after=, so it stays a comment";

auto at_place(const Place& place, const auto& step) try {
    return step();
} catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", place(), error.what()));
}

}  // namespace

std::string_view take_attributes(std::string_view line, Attributes& attributes,
                                 const Place& place) {
    const CommentedCommand parts = split_attributes(line);
    if (parts.has_unknown_comment) say(fmt::format("warning: {}: {}", place(), no_known_key));
    attributes.override_with(at_place(place, [&] { return Attributes(parts.attributes); }));
    return parts.command;
}

// An empty cell leaves its attribute unset, but a task without its name could not be found again.
std::string checked_text(const Attributes& attributes, const Attributes& pattern,
                         const Place& place) {
    return at_place(place, [&] {
        if (pattern.has(Key::name) && !attributes.has(Key::name))
            throw UsageError("its name is empty");
        attributes.check();
        return attributes.text();
    });
}

AttributeReader::AttributeReader(const Attributes& for_all)
    : has_flags_(!for_all.text().empty()), for_all_(for_all, Columns({})) {
    const std::string filled = for_all_.fill({{}, 1}).text();
    if (for_all.text().find("{}") != std::string::npos || !column_names_in(filled).empty()) {
        throw UsageError(
            "a task file has no arguments, so the only replacement string for its attributes is "
            "{#}");
    }
}

void AttributeReader::warn_once(const Place& place, std::string_view complaint) {
    if (!std::exchange(has_warned_, true)) say(fmt::format("warning: {}: {}", place(), complaint));
}

AttributeReader::Task AttributeReader::read(std::string_view line, std::uint64_t number,
                                            const Place& place) {
    const CommentedCommand parts = split_attributes(line);
    if (parts.has_unknown_comment) warn_once(place, no_known_key);
    if (parts.attributes.empty() && !has_flags_) return {parts.command, {}};
    Attributes attributes = for_all_.fill({{}, number});
    attributes.override_with(at_place(place, [&] { return Attributes(parts.attributes); }));
    return {parts.command, checked_text(attributes, {}, place)};
}

void AttributeReader::pass_comment(std::string_view line, const Place& place) {
    if (line.starts_with("#:") && !split_attributes(line).attributes.empty())
        warn_once(place,
                  "attributes count only at the end of a command's line, so these are skipped");
}

}  // namespace gruppetto
