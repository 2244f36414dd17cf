#include "base/bash_syntax.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// What `compgen -b -k` lists in bash 5.2, without names such as [[ that are not plain words.
constexpr std::string_view builtins_and_keywords =
    " . : alias bg bind break builtin caller case cd command compgen complete compopt continue "
    "coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc "
    "fg fi for function getopts hash help history if in jobs kill let local logout mapfile popd "
    "printf pushd pwd read readarray readonly return select set shift shopt source suspend test "
    "then time times trap true type typeset ulimit umask unalias unset until wait while ";

bool starts_with_word(std::string_view text, std::string_view word) {
    return text.starts_with(word) && text.size() > word.size() &&
           is_one_of(text[word.size()], " \t\n");
}

bool looks_like_script(std::string_view word) {
    constexpr std::array suffixes{".sh", ".bash", ".py", ".pl",  ".rb",  ".R",   ".r",
                                  ".jl", ".m",    ".js", ".awk", ".lua", ".tcl", ".jar"};
    return std::any_of(suffixes.begin(), suffixes.end(),
                       [&](const char* suffix) { return word.ends_with(suffix); });
}

}  // namespace

Quoting QuoteTracker::quoting() const {
    const bool in_expansion = open_.find_first_of("`{a#") != std::string::npos;
    if (in_expansion || lost_track_) return Quoting::unsafe;
    if (top() == '\'') return Quoting::single;
    if (top() == '"') return Quoting::double_quotes;
    return top() == '$' ? Quoting::ansi : Quoting::none;
}

std::size_t QuoteTracker::step(std::string_view rest) {
    const std::size_t length = read_token(rest);
    at_word_start_ =
        (length == 1 && is_one_of(rest.front(), " \t\n;&|(")) || rest.substr(0, length) == "$(";
    return length;
}

std::size_t QuoteTracker::read_token(std::string_view rest) {
    const char letter = rest.front();
    if (top() == '\'') return close_if(letter == '\'');
    if (top() == '#') return close_if(letter == '\n');
    if (letter == '\\') return std::min<std::size_t>(2, rest.size());
    if (top() == '$') return close_if(letter == '\'');
    if (top() == '`') return close_if(letter == '`');
    if (rest.starts_with("$$")) return 2;
    if (rest.starts_with("$((")) return open("a(", 3);
    if (rest.starts_with("$(")) return open("(", 2);
    if (rest.starts_with("${")) return open("{", 2);
    if (letter == '`') return open("`", 1);
    if (top() == '"') return close_if(letter == '"');
    return read_unquoted_token(rest);
}

std::size_t QuoteTracker::read_unquoted_token(std::string_view rest) {
    const char letter = rest.front();
    if (rest.starts_with("$'")) return open("$", 2);
    if (rest.starts_with("((")) return open("a(", 2);
    if (is_one_of(letter, "'\"(")) return open(rest.substr(0, 1), 1);
    if (letter == '#' && at_word_start_) return open("#", 1);
    if (rest.starts_with("<<<")) return 3;
    if (rest.starts_with("<<")) here_document_follows_ = true;
    if (letter == '\n' && here_document_follows_) lost_track_ = true;
    // Only a full parser can tell the ) after a case pattern from the one that ends "$(...)".
    if (at_word_start_ && starts_with_word(rest, "case") && is_one_of('"', open_)) {
        lost_track_ = true;
    }
    return close_if((letter == ')' && is_one_of(top(), "(a")) || (letter == '}' && top() == '{'));
}

std::size_t QuoteTracker::open(std::string_view marks, std::size_t length) {
    open_ += marks;
    return length;
}

std::size_t QuoteTracker::close_if(bool closes) {
    if (closes) open_.pop_back();
    return 1;
}

bool is_simple_command(std::string_view command) {
    const auto is_literal = [](char letter) {
        return is_name_letter(letter) || is_one_of(letter, " -./+:@,=");
    };
    if (!std::all_of(command.begin(), command.end(), is_literal)) return false;
    const std::string first(split_once(trim(command), ' ').first);
    return !first.empty() && !is_one_of('=', first) &&
           builtins_and_keywords.find(' ' + first + ' ') == std::string_view::npos;
}

std::size_t find_closing_comment(std::string_view command) {
    QuoteTracker tracker;
    std::size_t start = 0;
    for (std::size_t at = 0; at < command.size(); at += tracker.step(command.substr(at))) {
        if (!tracker.is_in_comment()) start = at;
    }
    return tracker.is_in_comment() ? start : command.size();
}

bool ends_in_ampersand(std::string_view command) {
    for (auto at = command.find('&'); at != std::string_view::npos;
         at = command.find('&', at + 1)) {
        const std::string_view rest = trim(command.substr(at + 1));
        const bool escaped = at > 0 && command[at - 1] == '\\';
        if (!escaped && (rest.empty() || rest.starts_with('#'))) return true;
    }
    return false;
}

void collect_program_words(std::string_view command, std::set<std::string_view>& words) {
    constexpr std::size_t most_words = 2000;
    constexpr std::string_view separators = " \t\n;&|()<>\"'`";
    bool starts_command = true;
    while (!command.empty() && words.size() < most_words) {
        const std::size_t length = std::min(command.find_first_of(separators), command.size());
        const std::string_view word = command.substr(0, length);
        if (!word.empty() && word.find('=') == std::string_view::npos) {
            constexpr std::array closers{"done", "fi", "esac"};
            if (std::find(closers.begin(), closers.end(), word) != closers.end())
                starts_command = false;
            if (starts_command || looks_like_script(word)) words.insert(word);
            constexpr std::array prefixes{"env",  "time", "nice", "exec",
                                          "bash", "sh",   "then", "do"};
            starts_command = std::find(prefixes.begin(), prefixes.end(), word) != prefixes.end();
        }
        if (length == command.size()) break;
        if (is_one_of(command[length], ";&|(`\n")) starts_command = true;
        command.remove_prefix(length + 1);
    }
}

}  // namespace gruppetto
