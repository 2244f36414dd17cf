#include "base/hints.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/controls.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

bool options_in_variable = false;
bool has_phases = false;

std::string with_backslashes(std::string_view text, std::string_view special) {
    std::string escaped;
    for (const char letter : text) {
        if (special.find(letter) != std::string_view::npos) escaped += '\\';
        escaped += letter;
    }
    return escaped;
}

std::vector<std::string> words_in_variable() {
    const char* value = std::getenv("GRUPPETTO_OPTIONS");
    return shell_words(value == nullptr ? "" : value);
}

// The last --out in the variable.
std::optional<std::string> out_in_variable() {
    const std::vector<std::string> given = words_in_variable();
    std::optional<std::string> out;
    for (std::size_t index = 0; index < given.size(); ++index) {
        if (given[index] == "--out" && index + 1 < given.size()) out = given[index + 1];
        if (given[index].starts_with("--out=")) out = split_once(given[index], '=').second;
    }
    return out;
}

// The hint replaces the variable's value, so it keeps the options that are not about the folder.
std::string variable_for_resuming(std::string_view run) {
    const std::vector<std::string> given = words_in_variable();
    std::vector<std::string> words;
    for (std::size_t index = 0; index < given.size(); ++index) {
        const std::string name = given[index].substr(0, given[index].find('='));
        if (given[index] == "--out") ++index;
        if (name != "--out" && name != "--overwrite" && name != "--resume")
            words.push_back(double_quote(given[index]));
    }
    words.insert(words.end(), {"--out", double_quote(run), "--resume"});
    return join(words, " ");
}

}  // namespace

std::string as_typed(std::string_view text) {
    if (!has_controls(text)) return shell_quote(text);
    std::string escaped = escape_controls(with_backslashes(text, "'\\"));
    // Hide {out}, which the farm would replace if this text is used in a task file.
    for (std::size_t at = 0; (at = escaped.find(out_placeholder, at)) != std::string::npos;)
        escaped.replace(at, 1, "\\x7b");
    return "$'" + escaped + "'";
}

std::string path_as_typed(std::string_view path) {
    return as_typed(fmt::format("{}{}", path.starts_with('-') ? "./" : "", path));
}

void expect_options_in_variable() {
    options_in_variable = true;
}

void expect_options_for_phases() {
    options_in_variable = has_phases = true;
}

std::string_view where_options_go() {
    return options_in_variable ? " in GRUPPETTO_OPTIONS" : "";
}

std::string resume_hint(std::string_view run, bool overwrote) {
    // The variable names the folders of all phases at once.
    const std::optional<std::string> for_all = has_phases ? out_in_variable() : std::nullopt;
    if (has_phases && !for_all) {
        return fmt::format("to go on, call this run_on with the options --out {} --resume{}",
                           path_as_typed(run), overwrote ? ", and without --overwrite" : "");
    }
    if (options_in_variable) {
        return "to go on, run it again with GRUPPETTO_OPTIONS=" +
               as_typed(variable_for_resuming(for_all ? *for_all : run));
    }
    // The options must go first: after COMMAND ::: ARG..., they would be taken for more arguments.
    return fmt::format("to go on, run it again{}, starting the options with --out {} --resume",
                       overwrote ? " without --overwrite" : "", path_as_typed(run));
}

}  // namespace gruppetto
