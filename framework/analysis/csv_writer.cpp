#include "analysis/csv_writer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/controls.hpp"

namespace gruppetto {

void CsvWriter::begin(std::vector<Column> columns) {
    for (const Column& column : columns) put(column.name);
    end_row();
}

void CsvWriter::put(std::int64_t number) {
    row_ += fmt::format("{},", number);
}

void CsvWriter::put(double number) {
    row_ += std::isnan(number) ? "," : fmt::format("{},", number);
}

void CsvWriter::put(std::string_view text) {
    // A spreadsheet would run such a cell as a formula, unless an apostrophe comes first.
    const bool is_formula = text.find_first_of("=+-@") < text.size() &&
                            text.find_first_of("=+-@") == text.find_first_not_of(" \t\r\n");
    const bool needs_quotes =
        is_formula || text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
    if (needs_quotes) row_ += is_formula ? "\"'" : "\"";
    const std::string cell = for_terminal_ ? escape_controls(text) : std::string(text);
    for (const char letter : cell) row_.append(letter == '"' ? 2 : 1, letter);
    row_ += needs_quotes ? "\"," : ",";
}

void CsvWriter::end_row() {
    row_.back() = '\n';
    out_.write(row_);
    row_.clear();
}

}  // namespace gruppetto
