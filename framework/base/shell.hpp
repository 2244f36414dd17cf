// Putting users' text into bash commands so that it stays text.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bash_syntax.hpp"

namespace gruppetto {

constexpr std::string_view out_placeholder = "{out}";
// These two are special only in a task that has `after` or `ranks`.
constexpr std::string_view in_placeholder = "{in}";
constexpr std::string_view mpirun_placeholder = "{mpirun}";

// One word, on one line, that bash reads as `text` and that holds no placeholder.
std::string shell_quote(std::string_view text);

// The same, but the placeholders in it stay what they are.
std::string quote_around_placeholders(std::string_view text);

// One word that both shell_words and an #SBATCH line read as `word`. Neither knows $'...'.
// It is not for bash, which would expand a $ in it.
std::string double_quote(std::string_view word);

// Splits at blanks and removes quotes, as a shell would without expanding anything.
// Throws UsageError at an open quote.
std::vector<std::string> shell_words(std::string_view text);

// A command cut at each placeholder, with the quoting in force there.
// `${out}` and `\{}` belong to the shell and are no placeholders.
class ShellTemplate {
public:
    using Words = std::vector<std::string_view>;
    // Says whether a `{...}` is a placeholder. It is called for each one, from left to right.
    using Recogniser = std::function<bool(std::string_view braced, Quoting quoting)>;

    ShellTemplate(std::string_view command, const Recogniser& is_placeholder);
    ShellTemplate(std::string_view command, std::string_view placeholder);

    bool has_placeholder() const { return !holes_.empty(); }
    // The words become separate words outside quotes, and one text with spaces inside them.
    // Throws UsageError for a word that needs quoting where none is safe, as in backticks.
    std::string fill(const Words& words) const;
    // The same with other words for each placeholder, which are numbered from 0.
    std::string fill_each(const std::function<Words(std::size_t)>& words_of) const;
    // Puts the value of a shell variable in each place.
    std::string fill_with_variable(std::string_view name) const;

private:
    struct Hole {
        std::string text_before;
        Quoting quoting;
    };
    std::vector<Hole> holes_;
    std::string tail_;
};

}  // namespace gruppetto
