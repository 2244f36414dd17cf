#include "sim/csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gruppetto::sim {
namespace {

constexpr std::uint64_t last_header_line = 50;

bool skip(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view without_blanks(std::string_view text) {
    constexpr std::string_view no_break_space = "\xC2\xA0";
    for (text = trim(text); text.ends_with(no_break_space);) {
        text = trim(text.substr(0, text.size() - no_break_space.size()));
    }
    while (skip(text, no_break_space)) text = trim(text);
    return text;
}

}  // namespace

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

CsvReader::CsvReader(const Source& source) : name_(source.name), rest_(source.text) {}

CsvReader::CsvReader(const Source& source, const std::vector<std::string>& wanted)
    : CsvReader(source) {
    if (rest_.find('\0') != std::string_view::npos) {
        throw UsageError(fmt::format("{} is UTF-16 or binary; save it as CSV in UTF-8", name_));
    }
    if (find_header(wanted)) return;
    std::vector<std::string> missing = wanted;
    std::erase_if(missing, [&](const std::string& name) { return column(name) != absent; });
    throw UsageError(fmt::format("{}, line {}: the header lacks {} {}", name_, line_,
                                 missing.size() == 1 ? "the column" : "the columns",
                                 join(missing, ", ")));
}

bool CsvReader::has_header(const Source& source, const std::vector<std::string>& wanted) {
    return CsvReader(source).find_header(wanted);
}

bool CsvReader::find_header(const std::vector<std::string>& wanted) {
    std::size_t most_named = 0;
    std::uint64_t closest_line = 1;
    for (std::uint64_t line = 1; line <= last_header_line && !rest_.empty(); ++line) {
        const std::string_view text = rest_.substr(0, rest_.find_first_of("\r\n"));
        std::string_view after = rest_.substr(text.size());
        skip(after, "\r");
        skip(after, "\n");
        for (const char separator : {',', ';', '\t', '|'}) {
            separator_ = separator;
            rest_ = text;
            read_record();
            for (std::string& field : fields_) field = lower_case(field);
            std::size_t named = 0;
            for (const std::string& name : wanted) {
                if (std::find(fields_.begin(), fields_.end(), name) != fields_.end()) ++named;
            }
            if (named <= most_named) continue;
            most_named = named;
            closest_line = line;
            header_ = fields_;
            if (named == wanted.size()) break;
        }
        rest_ = after;
        next_line_ = line + 1;
        if (most_named == wanted.size()) break;
    }
    line_ = closest_line;
    return most_named == wanted.size();
}

CsvReader::Column CsvReader::column(std::string_view name) const {
    const auto found = std::find(header_.begin(), header_.end(), name);
    if (found == header_.end()) return absent;
    const auto again = std::find(found + 1, header_.end(), name);
    if (again != header_.end()) {
        fail(static_cast<Column>(again - header_.begin()), "an earlier column has the same name");
    }
    return static_cast<Column>(found - header_.begin());
}

bool CsvReader::next_row() {
    while (!rest_.empty()) {
        read_record();
        if (quote_open_) fail(fields_.size() - 1, "a quote is opened and never closed");
        while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
        const bool comment = fields_.size() == 1 && fields_[0].starts_with('#');
        if (fields_.empty() || comment || row_is_header()) continue;
        if (fields_.size() > header_.size()) {
            fail(header_.size(), fmt::format("the header has only {} columns", header_.size()));
        }
        return true;
    }
    return false;
}

// Files get joined.
bool CsvReader::row_is_header() const {
    for (Column index = 0; index < header_.size(); ++index) {
        if (lower_case(text(index)) != header_[index]) return false;
    }
    return true;
}

void CsvReader::read_record() {
    fields_.clear();
    quote_open_ = false;
    line_ = next_line_++;
    skip(rest_, "\xEF\xBB\xBF");
    do {
        fields_.push_back(read_field());
    } while (skip(rest_, {&separator_, 1}));
    // A doubled CR comes of converting a file twice.
    if (!skip(rest_, "\r\r\n")) {
        skip(rest_, "\r");
        skip(rest_, "\n");
    }
}

std::string CsvReader::read_field() {
    while (skip(rest_, " ")) {
    }
    // sacct quotes nothing, so there a lone quote is part of a name.
    const bool may_quote =
        separator_ != '|' || rest_.substr(0, rest_.find_first_of("|\r\n")).ends_with('"');
    std::string field = may_quote && skip(rest_, "\"") ? read_quoted() : "";
    const auto* end = std::find_if(rest_.begin(), rest_.end(), [this](char letter) {
        return letter == separator_ || letter == '\r' || letter == '\n';
    });
    field.append(rest_.begin(), end);
    rest_ = {end, rest_.end()};
    return std::string(without_blanks(field));
}

std::string CsvReader::read_quoted() {
    std::string field;
    for (;;) {
        const std::string_view piece = rest_.substr(0, rest_.find('"'));
        field += piece;
        next_line_ += static_cast<std::uint64_t>(std::count(piece.begin(), piece.end(), '\n'));
        rest_.remove_prefix(piece.size());
        quote_open_ = !skip(rest_, "\"");
        if (!skip(rest_, "\"")) return field;
        field += '"';
    }
}

std::string_view CsvReader::text(Column column) const {
    return column < fields_.size() ? std::string_view(fields_[column]) : std::string_view();
}

double CsvReader::number(Column column) {
    std::string digits(text(column));
    if (digits.empty()) return unknown;
    if (digits.starts_with('+')) digits.erase(0, 1);
    const std::size_t position = digits.find_first_of(".,");
    const char mark = position == std::string::npos ? '\0' : digits[position];
    // Where commas are decimal marks, spreadsheets separate by semicolons.
    if (mark == ',' && separator_ == ';') digits[position] = '.';
    const auto value = parse_number(digits);
    if (!value) refuse(column, "a number such as 1234.5");
    if (mark == '\0') return *value;
    if (decimal_mark_ != '\0' && decimal_mark_ != mark) {
        refuse(column, fmt::format("a number with the decimal mark '{}', as above", decimal_mark_));
    }
    decimal_mark_ = mark;
    return *value;
}

void CsvReader::refuse(Column column, std::string_view wanted) const {
    if (text(column).empty()) fail(column, fmt::format("{} is missing", wanted));
    fail(column, fmt::format("'{}' is not {}", printable(text(column), 60), wanted));
}

void CsvReader::fail(Column column, std::string_view complaint) const {
    const std::string name =
        column < header_.size() ? fmt::format(" ({})", printable(header_[column], 60)) : "";
    throw UsageError(
        fmt::format("{}, line {}, column {}{}: {}", name_, line_, column + 1, name, complaint));
}

}  // namespace gruppetto::sim
