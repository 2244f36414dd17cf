#include "base/shell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

bool is_plain(std::string_view text) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [](char letter) {
        return is_name_letter(letter) || is_one_of(letter, "-./+:@%");
    });
}

bool ends_in_variable(std::string_view text) {
    const auto before_name = std::find_if_not(text.rbegin(), text.rend(), is_name_letter);
    return before_name != text.rend() && *before_name == '$';
}

// Digits before < or > would be read as a file descriptor.
bool becomes_descriptor(std::string_view word, std::string_view text_after) {
    constexpr std::string_view digits = "0123456789";
    const auto next = text_after.find_first_not_of(digits);
    const bool redirects = next != std::string_view::npos && is_one_of(text_after[next], "<>");
    return redirects && word.find_first_not_of(digits) == std::string_view::npos;
}

bool is_control(char letter) {
    return static_cast<unsigned char>(letter) < 0x20 || letter == 0x7F;
}

std::string_view braced_start(std::string_view text) {
    if (!text.starts_with('{')) return {};
    const auto end = text.find_first_of("{}", 1);
    return end != std::string_view::npos && text[end] == '}' ? text.substr(0, end + 1) : "";
}

std::string quote_within(Quoting quoting, std::string_view word) {
    // Leave $'...' even for a plain word, which could otherwise continue an escape such as \x4.
    if (quoting == Quoting::ansi) return '\'' + shell_quote(word) + "$'";
    if (is_plain(word)) return std::string(word);
    if (quoting == Quoting::double_quotes) return '"' + shell_quote(word) + '"';
    if (quoting == Quoting::single) return '\'' + shell_quote(word) + '\'';
    if (quoting == Quoting::none) return shell_quote(word);
    throw UsageError(fmt::format(
        "'{}' needs quoting, which is not safe inside backticks, ${{...}}, arithmetic, a comment "
        "or a here-document, or after \"$(case ...)\"; put the placeholder in a variable first",
        printable(word)));
}

}  // namespace

std::string shell_quote(std::string_view text) {
    if (is_plain(text)) return std::string(text);
    const bool ansi = std::any_of(text.begin(), text.end(), is_control);
    std::string quoted = ansi ? "$'" : "'";
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        const bool starts_placeholder =
            letter == '{' &&
            starts_with_any(text.substr(at), {out_placeholder, in_placeholder, mpirun_placeholder});
        if (ansi && (is_control(letter) || is_one_of(letter, "'\\") || starts_placeholder)) {
            quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
        } else if (letter == '\'') {
            quoted += "'\\''";
        } else {
            quoted += letter;
            if (starts_placeholder) quoted += "''";
        }
    }
    return quoted + '\'';
}

std::string quote_around_placeholders(std::string_view text) {
    for (const std::string_view placeholder :
         {out_placeholder, in_placeholder, mpirun_placeholder}) {
        const std::size_t at = text.find(placeholder);
        if (at == std::string_view::npos) continue;
        const auto part = [](std::string_view rest) {
            return rest.empty() ? "" : quote_around_placeholders(rest);
        };
        return part(text.substr(0, at)).append(placeholder) +
               part(text.substr(at + placeholder.size()));
    }
    return shell_quote(text);
}

std::string double_quote(std::string_view word) {
    if (!word.empty() && word.find_first_of(" \t\r\n\"'\\#") == std::string_view::npos)
        return std::string(word);
    std::string quoted = "\"";
    for (const char letter : word) {
        if (is_one_of(letter, "\"\\")) quoted += '\\';
        quoted += letter;
    }
    return quoted + '"';
}

std::vector<std::string> shell_words(std::string_view text) {
    std::vector<std::string> words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (quote == 0 && is_one_of(letter, " \t\r\n")) {
            in_word = false;
            continue;
        }
        if (!in_word) words.emplace_back();
        in_word = true;
        const bool escapes = letter == '\\' && at + 1 < text.size() &&
                             (quote == 0 || (quote == '"' && is_one_of(text[at + 1], "\"\\$`")));
        if (escapes) {
            words.back() += text[++at];
        } else if (quote == 0 && is_one_of(letter, "'\"")) {
            quote = letter;
        } else if (quote != 0 && letter == quote) {
            quote = 0;
        } else {
            words.back() += letter;
        }
    }
    if (quote != 0) throw UsageError(fmt::format("a {} is never closed", quote));
    return words;
}

ShellTemplate::ShellTemplate(std::string_view command, std::string_view placeholder)
    : ShellTemplate(command,
                    [&](std::string_view braced, Quoting) { return braced == placeholder; }) {}

ShellTemplate::ShellTemplate(std::string_view command, const Recogniser& is_placeholder) {
    QuoteTracker tracker;
    while (!command.empty()) {
        const std::string_view placeholder = braced_start(command);
        if (!placeholder.empty() && !tail_.ends_with('$') &&
            is_placeholder(placeholder, tracker.quoting())) {
            holes_.push_back({std::move(tail_), tracker.quoting()});
            tail_.clear();
            command.remove_prefix(placeholder.size());
            tracker.pass_word();
            continue;
        }
        const std::size_t length = tracker.step(command);
        tail_ += command.substr(0, length);
        command.remove_prefix(length);
    }
}

std::string ShellTemplate::fill(const Words& words) const {
    return fill_each([&](std::size_t) { return words; });
}

std::string ShellTemplate::fill_each(const std::function<Words(std::size_t)>& words_of) const {
    std::string command;
    for (const Hole& hole : holes_) {
        const Words words = words_of(static_cast<std::size_t>(&hole - holes_.data()));
        const std::string& text_after = &hole == &holes_.back() ? tail_ : (&hole + 1)->text_before;
        command += hole.text_before;
        // $x followed by the word y must not become $xy.
        const bool expands =
            hole.quoting == Quoting::none || hole.quoting == Quoting::double_quotes;
        if (expands && ends_in_variable(hole.text_before)) command += "\"\"";
        for (std::size_t index = 0; index < words.size(); ++index) {
            if (index > 0) command += ' ';
            command += quote_within(hole.quoting, words[index]);
        }
        if (hole.quoting == Quoting::none && !words.empty() &&
            becomes_descriptor(words.back(), text_after)) {
            command += "''";
        }
    }
    return command + tail_;
}

std::string ShellTemplate::fill_with_variable(std::string_view name) const {
    std::string command;
    for (const Hole& hole : holes_) {
        std::string use = fmt::format("${{{}}}", name);
        if (hole.quoting == Quoting::none) use = fmt::format("\"{}\"", use);
        if (hole.quoting == Quoting::single) use = fmt::format("'\"{}\"'", use);
        if (hole.quoting == Quoting::ansi) use = fmt::format("'\"{}\"$'", use);
        command += hole.text_before + use;
    }
    return command + tail_;
}

}  // namespace gruppetto
