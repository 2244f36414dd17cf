#include "sim/trace_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto::sim {

TraceTable::TraceTable(const TextFile& file, const std::vector<std::string>& wanted)
    : header_(find_header(file, wanted)), reader_(file, header_.separator) {
    row_ = reader_.read_header(header_.line);
    for (const std::string& cell : row_.cells) names_.push_back(lower_case(without_blanks(cell)));
    std::vector<std::string> missing = wanted;
    std::erase_if(missing, [&](const std::string& name) { return column(name) != absent; });
    if (missing.empty()) return;
    throw UsageError(fmt::format("{}: the header lacks {} {}", reader_.place(header_.line),
                                 missing.size() == 1 ? "the column" : "the columns",
                                 join(missing, ", ")));
}

bool TraceTable::has_header(const TextFile& file, const std::vector<std::string>& wanted) {
    return find_header(file, wanted).named == wanted.size();
}

TraceTable::Header TraceTable::find_header(const TextFile& file,
                                           const std::vector<std::string>& wanted) {
    Header best;
    for (const char separator : {',', ';', '\t', '|'}) {
        for (const TableRow& row : TableReader(file, separator).preview()) {
            const std::size_t named = row.count_of(wanted);
            if (named > best.named || (named == best.named && row.line < best.line))
                best = {separator, row.line, named};
        }
    }
    return best;
}

TraceTable::Column TraceTable::column(std::string_view name) const {
    const auto found = std::find(names_.begin(), names_.end(), name);
    if (found == names_.end()) return absent;
    const auto again = std::find(found + 1, names_.end(), name);
    if (again != names_.end()) {
        fail(static_cast<Column>(again - names_.begin()), "an earlier column has the same name");
    }
    return static_cast<Column>(found - names_.begin());
}

bool TraceTable::next_row() {
    while (auto row = reader_.next_row()) {
        row_ = std::move(*row);
        if (row_.flaw == TableRow::Flaw::open_quote)
            fail(row_.flawed_cell, "a quote is opened and never closed");
        // A single cell that starts with # is a comment, as a row of data has several cells.
        if (row_.width() == 1 && text(0).starts_with('#')) continue;
        reader_.warn_if_commented(row_);
        if (row_.width() > names_.size())
            fail(names_.size(), fmt::format("the header has only {} columns", names_.size()));
        return true;
    }
    return false;
}

std::string_view TraceTable::text(Column column) const {
    return column < row_.cells.size() ? without_blanks(row_.cells[column]) : "";
}

double TraceTable::number(Column column) {
    std::string digits(text(column));
    if (digits.empty()) return unknown;
    if (digits.starts_with('+')) digits.erase(0, 1);
    const std::size_t position = digits.find_first_of(".,");
    const char mark = position == std::string::npos ? '\0' : digits[position];
    // Where commas are decimal marks, spreadsheets separate by semicolons.
    if (mark == ',' && header_.separator == ';') digits[position] = '.';
    const auto value = parse_number(digits);
    if (!value) refuse(column, "a number such as 1234.5");
    if (mark == '\0') return *value;
    if (decimal_mark_ != '\0' && decimal_mark_ != mark) {
        refuse(column, fmt::format("a number with the decimal mark '{}', as above", decimal_mark_));
    }
    decimal_mark_ = mark;
    return *value;
}

void TraceTable::refuse(Column column, std::string_view wanted) const {
    if (text(column).empty()) fail(column, fmt::format("{} is missing", wanted));
    fail(column, fmt::format("'{}' is not {}", printable(text(column), 60), wanted));
}

void TraceTable::fail(Column column, std::string_view complaint) const {
    const std::string name =
        column < names_.size() ? fmt::format(" ({})", printable(names_[column], 60)) : "";
    throw UsageError(
        fmt::format("{}, column {}{}: {}", reader_.place(row_.line), column + 1, name, complaint));
}

}  // namespace gruppetto::sim
