// A table of text, as programs write it and as people save it: any line ending; commas, semicolons,
// tabs or bars; quoted fields; titles above the header; empty rows; any order and case of columns.
#pragma once

#include <optional>

#include "sim/workload.hpp"

namespace gruppetto::sim {

class CsvReader {
public:
    using Column = std::size_t;
    static constexpr Column absent = static_cast<Column>(-1);

    // The header is the first line that names all of `wanted`. `source` must outlive the reader.
    CsvReader(const Source& source, const std::vector<std::string>& wanted);
    static bool has_header(const Source& source, const std::vector<std::string>& wanted);

    Column column(std::string_view name) const;
    bool next_row();

    // Without blanks around it. Empty for an absent column.
    std::string_view text(Column column) const;
    // `unknown` for an empty field.
    double number(Column column);
    [[noreturn]] void refuse(Column column, std::string_view wanted) const;
    [[noreturn]] void fail(Column column, std::string_view complaint) const;

private:
    explicit CsvReader(const Source& source);
    // Where none is found, `header_` is the line that came closest.
    bool find_header(const std::vector<std::string>& wanted);
    void read_record();
    std::string read_field();
    std::string read_quoted();
    bool row_is_header() const;

    const std::string& name_;
    std::string_view rest_;
    char separator_ = ',';
    char decimal_mark_ = 0;        // once a number has shown it
    std::uint64_t next_line_ = 1;  // of `rest_`
    std::uint64_t line_ = 1;       // of the row
    bool quote_open_ = false;
    std::vector<std::string> header_;
    std::vector<std::string> fields_;
};

std::string lower_case(std::string_view text);

}  // namespace gruppetto::sim
