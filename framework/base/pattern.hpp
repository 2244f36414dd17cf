// A user's regular expression, in ECMAScript's syntax. <regex> is slow to compile, so it stays
// behind this.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace gruppetto {

class Pattern {
public:
    // Throws UsageError, which names `flag`.
    Pattern(std::string_view expression, std::string_view flag);

    std::size_t groups() const;
    // The first match that is not empty, then its groups. All point into `text`.
    std::vector<std::string_view> find(std::string_view text) const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> compiled_;
};

}  // namespace gruppetto
