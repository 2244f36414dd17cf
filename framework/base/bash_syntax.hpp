// What Gruppetto knows of bash's grammar. It is no full parser: each function answers one question
// about a command, and says to which side it errs.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace gruppetto {

inline bool is_one_of(char letter, std::string_view set) {
    return set.find(letter) != std::string_view::npos;
}

// Whether a variable's name may hold this letter.
inline bool is_name_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// The quotes that are open at a place in a command. `ansi` is $'...'. `unsafe` is a place where no
// quoting is sure to keep a word as text, as in backticks, or one that the tracker cannot judge.
enum class Quoting { none, single, double_quotes, ansi, unsafe };

// Follows the quoting through a command, token by token.
class QuoteTracker {
public:
    Quoting quoting() const;
    // Reads the token at the front of `rest`, which must not be empty, and returns its length.
    std::size_t step(std::string_view rest);
    // Whether it is in a comment that lies outside all else.
    bool is_in_comment() const { return open_ == "#"; }
    // Notes that a word stands here which the tracker is not shown, such as a placeholder's value.
    void pass_word() { at_word_start_ = false; }

private:
    std::size_t read_token(std::string_view rest);
    std::size_t read_unquoted_token(std::string_view rest);
    char top() const { return open_.empty() ? ' ' : open_.back(); }
    std::size_t open(std::string_view marks, std::size_t length);
    std::size_t close_if(bool closes);

    std::string open_;  // a mark for each open construct; `$` is $'...', and `a` is arithmetic
    bool at_word_start_ = true;
    bool here_document_follows_ = false;
    bool lost_track_ = false;
};

// Whether bash would only split the command at blanks and start a program: there is no quoting,
// expansion, operator, assignment, builtin or keyword. False in case of doubt.
bool is_simple_command(std::string_view command);

// Where the comment that ends the command begins; the command's length if there is none.
std::size_t find_closing_comment(std::string_view command);

// Whether the command ends in `&`, as lines from a shell script often do. A comment may follow.
// Quotes are not regarded, so it may be true for a command that starts no background job.
bool ends_in_ampersand(std::string_view command);

// Adds the words that may name a program or a script, until `words` has 2,000. It looks inside
// quotes too, for `bash -c '...'`, and so adds some words that name nothing.
void collect_program_words(std::string_view command, std::set<std::string_view>& words);

}  // namespace gruppetto
