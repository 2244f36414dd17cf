#include "tasks/names.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "base/bash_syntax.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::string_view wildcards = "*?[]\\";

bool ends_lower(std::string_view one, std::string_view other) {
    return std::lexicographical_compare(one.rbegin(), one.rend(), other.rbegin(), other.rend());
}

std::string without_escapes(std::string_view glob) {
    std::string text;
    for (std::size_t at = 0; at < glob.size(); ++at)
        text += glob[glob[at] == '\\' && at + 1 < glob.size() ? ++at : at];
    return text;
}

}  // namespace

Names::Names(PackedTexts names) : names_(std::move(names)) {
    for (Position position = 0; position < names_.size(); ++position) {
        if (!names_[position].empty()) by_name_.push_back(position);
    }
    by_name_.shrink_to_fit();
    std::ranges::stable_sort(by_name_, {}, [this](Position position) { return names_[position]; });
}

std::optional<std::pair<Position, Position>> Names::find_repeat() const {
    std::optional<std::pair<Position, Position>> first;
    for (std::size_t index = 1; index < by_name_.size(); ++index) {
        const Position earlier = by_name_[index - 1];
        const Position later = by_name_[index];
        if (names_[earlier] == names_[later] && (!first || later < first->second))
            first = {earlier, later};
    }
    return first;
}

std::optional<Position> Names::find(std::string_view name) const {
    const auto found = std::ranges::lower_bound(
        by_name_, name, {}, [this](Position position) { return names_[position]; });
    return found != by_name_.end() && names_[*found] == name ? std::optional(*found) : std::nullopt;
}

std::vector<Position> Names::ending_in(std::string_view suffix) const {
    const auto name_at = [this](Position position) { return names_[position]; };
    if (by_ending_.empty()) std::ranges::sort(by_ending_ = by_name_, ends_lower, name_at);
    const auto first = std::ranges::lower_bound(by_ending_, suffix, ends_lower, name_at);
    return {first, std::partition_point(first, by_ending_.end(), [&](Position position) {
                return names_[position].ends_with(suffix);
            })};
}

std::vector<Position> Names::matching(const std::string& glob) const {
    if (const auto exact = find(glob)) return {*exact};
    if (const auto exact = find(without_escapes(glob))) return {*exact};
    const std::size_t first_wildcard = glob.find_first_of(wildcards);
    if (first_wildcard == std::string::npos) return {};
    const std::string_view prefix = std::string_view(glob).substr(0, first_wildcard);
    const std::string_view suffix = std::string_view(glob).substr(glob.find_last_of(wildcards) + 1);
    const auto first = std::ranges::lower_bound(
        by_name_, prefix, {}, [this](Position position) { return names_[position]; });
    const auto last = std::partition_point(first, by_name_.end(), [&](Position position) {
        return names_[position].starts_with(prefix);
    });
    std::vector<Position> found = suffix.empty() ? std::vector(first, last) : ending_in(suffix);
    if (std::ssize(found) > last - first) found.assign(first, last);
    std::erase_if(found, [&](Position position) {
        return fnmatch(glob.c_str(), std::string(names_[position]).c_str(), 0) != 0;
    });
    std::ranges::sort(found);
    return found;
}

std::vector<std::string> split_globs(std::string_view list) {
    std::vector<std::string> globs;
    for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
        if (at + 1 < list.size() && list[at] == '\\') {
            ++at;
        } else if (at == list.size() || list[at] == ',') {
            const std::string_view glob = trim(list.substr(start, at - start));
            if (!glob.empty()) globs.emplace_back(glob);
            start = at + 1;
        }
    }
    return globs;
}

std::string escape_glob(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        if (letter == ',' || is_one_of(letter, wildcards)) escaped += '\\';
        escaped += letter;
    }
    return escaped;
}

}  // namespace gruppetto
