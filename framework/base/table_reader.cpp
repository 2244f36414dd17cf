#include "base/table_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::size_t previewed_rows = 200;
constexpr int most_comment_warnings = 3;
// A separator's pattern may take a fraction of a second, and more in proportion to the text.
constexpr std::int64_t first_search_steps = 50'000'000;
constexpr std::int64_t search_steps_a_byte = 200;

bool equal_in_any_case(std::string_view a, std::string_view b) {
    return a.size() == b.size() && lower_case(a) == lower_case(b);
}

// Excel's way to name the separator: `sep=;`, which it may quote, or pad like a row.
bool is_sep_line(std::string_view text) {
    text = trim(text);
    if (text.starts_with('"')) text.remove_prefix(1);
    return equal_in_any_case(text.substr(0, 4), "sep=") &&
           text.find_first_not_of(",;|\t\" ", 4) == std::string_view::npos;
}

// Reads a cell from after its opening quote to after its closing one. Two quotes stand for one.
// Returns false if the quote is never closed.
bool read_quoted_cell(std::string_view& rest, std::string& cell, Lines* below) {
    for (;;) {
        const auto quote = rest.find('"');
        cell += rest.substr(0, quote);
        if (quote == std::string_view::npos) {
            const auto line = below == nullptr ? std::nullopt : below->next();
            if (!line) return false;
            cell += '\n';
            rest = line->text;
            continue;
        }
        rest.remove_prefix(quote + 1);
        if (!rest.starts_with('"')) return true;
        cell += '"';
        rest.remove_prefix(1);
    }
}

}  // namespace

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return lower;
}

std::string_view without_blanks(std::string_view text) {
    constexpr std::string_view no_break_space = "\xC2\xA0";
    for (text = trim(text); text.ends_with(no_break_space);)
        text = trim(text.substr(0, text.size() - no_break_space.size()));
    while (text.starts_with(no_break_space)) text = trim(text.substr(no_break_space.size()));
    return text;
}

std::size_t TableRow::width() const {
    std::size_t width = cells.size();
    while (width > 0 && cells[width - 1].empty()) --width;
    return width;
}

std::size_t TableRow::count_of(const std::vector<std::string>& names) const {
    return static_cast<std::size_t>(std::count_if(names.begin(), names.end(), [&](auto& name) {
        return std::any_of(cells.begin(), cells.end(), [&](const std::string& cell) {
            return equal_in_any_case(without_blanks(cell), name);
        });
    }));
}

TableReader::TableReader(const TextFile& file, Separator separator)
    : lines_(file), separator_(std::move(separator)), search_budget_(first_search_steps) {}

std::vector<TableRow> TableReader::preview() {
    std::vector<TableRow> rows;
    Lines ahead = lines_;
    while (rows.size() < previewed_rows) {
        const auto line = ahead.next_with_content();
        if (!line) break;
        TableRow row = split_row(*line, nullptr);
        if (!is_filler(*line, row) && !is_sep_line(line->text)) rows.push_back(std::move(row));
    }
    return rows;
}

const TableRow& TableReader::read_header(std::uint64_t line) {
    while (const auto next = lines_.next()) {
        if (next->number < line) continue;
        header_ = split_row(*next, &lines_);
        break;
    }
    return header_;
}

std::optional<TableRow> TableReader::next_row() {
    while (const auto line = lines_.next_with_content()) {
        TableRow row = split_row(*line, &lines_);
        if (!is_filler(*line, row) && !repeats_header(row)) return row;
    }
    return std::nullopt;
}

void TableReader::warn_if_commented(const TableRow& row) {
    if (!row.starts_with_hash || lines_.file().record_end == RecordEnd::nul) return;
    if (++warnings_ > most_comment_warnings) return;
    say(fmt::format(
        "warning: {} starts with #, and is read as a row{}; --comment '#' skips such lines",
        place(row.line), warnings_ == most_comment_warnings ? ", as are any more below" : ""));
}

bool TableReader::is_filler(const Line& line, const TableRow& row) const {
    if (!has_separator() || row.flaw == TableRow::Flaw::open_quote) return false;
    return row.width() == 0 || is_sep_line(line.text);
}

bool TableReader::repeats_header(const TableRow& row) const {
    const std::size_t width = header_.width();
    if (width == 0 || row.width() != width || lines_.file().record_end == RecordEnd::nul)
        return false;
    // In a single column, a value may well be its name in another case, as `n` under `N`.
    if (width == 1) return row.cells[0] == header_.cells[0];
    return std::equal(header_.cells.begin(),
                      header_.cells.begin() + static_cast<std::ptrdiff_t>(width), row.cells.begin(),
                      equal_in_any_case);
}

TableRow TableReader::split_row(const Line& line, Lines* below) {
    TableRow row{.line = line.number, .starts_with_hash = trim(line.text).starts_with('#')};
    if (!has_separator()) {
        lines_.require_plain(line);
        row.cells.emplace_back(line.text);
        return row;
    }
    const auto note = [&](TableRow::Flaw flaw) {
        row.flaw = flaw;
        row.flawed_cell = row.cells.size() - 1;
    };
    std::string_view rest = line.text;
    for (bool more = true; more;) {
        const char* const end = rest.data() + rest.size();
        std::string_view text;
        more = cut_cell(rest, text, line.number);
        text = without_blanks(text);
        if (!opens_quote(text)) {
            row.cells.emplace_back(text);
            continue;
        }
        rest = {text.data() + 1, end};
        if (!read_quoted_cell(rest, row.cells.emplace_back(), below)) {
            note(TableRow::Flaw::open_quote);
            break;
        }
        more = cut_cell(rest, text, line.number);
        if (without_blanks(text).empty()) continue;
        row.cells.back() += text;
        note(TableRow::Flaw::text_after_quote);
    }
    return row;
}

bool TableReader::cut_cell(std::string_view& rest, std::string_view& cell, std::uint64_t line) {
    std::size_t start = std::string_view::npos;
    std::size_t size = 1;
    if (const char* letter = std::get_if<char>(&separator_)) {
        start = rest.find(*letter);
    } else if (const auto match = std::get<Pattern>(separator_).find(rest, search_budget_);
               !match) {
        throw UsageError(place(line) +
                         ": --colsep takes too long to search for here; write a simpler pattern");
    } else if (!match->empty()) {
        start = static_cast<std::size_t>(match->front().data() - rest.data());
        size = match->front().size();
    }
    cell = rest.substr(0, start);
    rest.remove_prefix(std::min(cell.size() + size, rest.size()));
    search_budget_ += search_steps_a_byte * static_cast<std::int64_t>(cell.size() + size);
    return start != std::string_view::npos;
}

bool TableReader::opens_quote(std::string_view cell) const {
    // sacct separates by bars and quotes nothing, so there a lone quote is part of a name.
    const char* letter = std::get_if<char>(&separator_);
    return cell.starts_with('"') &&
           (letter == nullptr || *letter != '|' || (cell.size() > 1 && cell.ends_with('"')));
}

}  // namespace gruppetto
