#include "base/lines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

bool is_binary_byte(char letter) {
    constexpr std::string_view allowed = "\t\v\f\x1b";
    return static_cast<unsigned char>(letter) < 0x20 &&
           allowed.find(letter) == std::string_view::npos;
}

}  // namespace

Lines::Lines(const TextFile& file)
    : file_(&file), rest_(file.text), has_line_feeds_(rest_.find('\n') != std::string_view::npos) {
    const bool has_utf16_mark = rest_.starts_with("\xFF\xFE") || rest_.starts_with("\xFE\xFF");
    if (has_utf16_mark && file.record_end == RecordEnd::line)
        throw UsageError(fmt::format("{} is UTF-16 text; save it as UTF-8", file.name));
}

std::optional<Line> Lines::next() {
    if (rest_.empty()) return std::nullopt;
    const bool in_lines = file_->record_end == RecordEnd::line;
    const char* const end = rest_.data() + rest_.size();
    const char* stop = rest_.data();
    while (stop != end && *stop != '\0' && !(in_lines && (*stop == '\n' || *stop == '\r'))) ++stop;
    Line line{++number_, {rest_.data(), stop}};
    rest_ = {stop, end};
    std::size_t ending = 1;
    if (in_lines && rest_.starts_with('\0')) refuse_byte(line.number, '\0');
    if (in_lines && has_line_feeds_ && rest_.starts_with('\r')) {
        // A file that was converted twice has several CRs before each LF.
        const std::size_t returns = std::min(rest_.find_first_not_of('\r'), rest_.size());
        line.ends_in_stray_cr = returns < rest_.size() && rest_[returns] != '\n';
        ending = line.ends_in_stray_cr ? returns : returns + 1;
    }
    rest_.remove_prefix(std::min(ending, rest_.size()));
    // Any line may start with a byte-order mark, if several files were concatenated.
    constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
    while (in_lines && line.text.starts_with(utf8_mark)) line.text.remove_prefix(utf8_mark.size());
    return line;
}

std::optional<Line> Lines::next_with_content() {
    while (const auto line = next()) {
        const std::string_view content = trim(line->text);
        const bool is_blank = content.empty() && file_->record_end == RecordEnd::line;
        const bool is_comment = !file_->comment.empty() && content.starts_with(file_->comment);
        if (!is_blank && !is_comment) return line;
    }
    return std::nullopt;
}

void Lines::require_plain(const Line& line) const {
    if (file_->record_end == RecordEnd::nul) return;
    const auto* byte = std::find_if(line.text.begin(), line.text.end(), is_binary_byte);
    if (byte != line.text.end()) refuse_byte(line.number, *byte);
    if (line.ends_in_stray_cr) {
        throw UsageError(place(line.number) +
                         ": a carriage return stands in mid-line; save the file with one kind of "
                         "line ending");
    }
}

std::string Lines::place(std::uint64_t number) const {
    return fmt::format("{}, {} {}", file_->name,
                       file_->record_end == RecordEnd::line ? "line" : "entry", number);
}

void Lines::refuse_byte(std::uint64_t number, char byte) const {
    const std::string complaint =
        fmt::format("{} is binary, not text: line {} holds the byte 0x{:02x}", file_->name, number,
                    static_cast<int>(byte));
    if (byte == '\0') throw NulInLines(complaint + "; if it is UTF-16, save it as UTF-8");
    throw UsageError(complaint);
}

}  // namespace gruppetto
