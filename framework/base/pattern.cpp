#include "base/pattern.hpp"

#include <fmt/core.h>

#include <regex>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {

struct Pattern::Compiled {
    std::regex regex;
};

Pattern::Pattern(std::string_view expression, std::string_view flag) try
    : compiled_(
          std::make_shared<Compiled>(Compiled{std::regex(expression.begin(), expression.end())})) {
} catch (const std::regex_error& error) {
    throw UsageError(fmt::format("{} takes a regular expression, and '{}' is none: {}", flag,
                                 printable(expression), error.what()));
}

std::size_t Pattern::groups() const {
    return compiled_->regex.mark_count();
}

std::vector<std::string_view> Pattern::find(std::string_view text) const {
    // The matcher recurses for each letter that it takes, so it sees a long text in windows.
    constexpr std::size_t window = 2048;
    std::vector<std::string_view> found;
    auto flags = std::regex_constants::match_not_null;
    for (std::cmatch match; found.empty(); flags |= std::regex_constants::match_prev_avail) {
        const bool is_last = text.size() <= window;
        const char* const end = text.data() + std::min(text.size(), window);
        const auto here = is_last ? flags : flags | std::regex_constants::match_not_eol;
        if (std::regex_search(text.data(), end, match, compiled_->regex, here) &&
            (is_last || match.position() < static_cast<std::ptrdiff_t>(window / 2))) {
            for (const auto& group : match) found.emplace_back(group.first, group.second);
        }
        if (is_last) break;
        text.remove_prefix(window / 2);
    }
    return found;
}

}  // namespace gruppetto
