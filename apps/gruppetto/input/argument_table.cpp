#include "argument_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/table_reader.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

// The first row that does not start with #, or the very first if all do.
const TableRow& first_uncommented(const std::vector<TableRow>& rows) {
    const auto found = std::find_if(rows.begin(), rows.end(),
                                    [](const TableRow& row) { return !row.starts_with_hash; });
    return found == rows.end() ? rows.front() : *found;
}

Separator separator_of(const TextFile& file, const TableFormat& format) {
    if (format.colsep == "|" || format.colsep == ".") {
        throw UsageError(fmt::format(
            "--colsep takes a regular expression, in which {0} is special; write --colsep '\\{0}'",
            *format.colsep));
    }
    if (format.colsep) return Pattern(*format.colsep, "--colsep");
    if (!format.header) return {};
    // As in GNU parallel, a header is split at tabs unless --colsep says otherwise.
    const std::vector<TableRow> lines = TableReader(file, {}).preview();
    const auto has_tab = [](const TableRow& line) {
        return trim(line.cells[0]).find('\t') != std::string::npos;
    };
    const bool most_have =
        2 * std::count_if(lines.begin(), lines.end(), has_tab) > std::ssize(lines);
    if (lines.empty() || !(most_have || has_tab(first_uncommented(lines)))) return {};
    return '\t';
}

// The row with most of the names, among those that have only comments and sparser titles above.
const TableRow* header_by_names(const std::vector<TableRow>& rows,
                                const std::vector<std::string>& wanted) {
    const TableRow* best = nullptr;
    std::size_t most_named = 0;
    std::ptrdiff_t fullest_above = 0;
    for (const TableRow& row : rows) {
        const auto filled =
            std::ssize(row.cells) - std::count(row.cells.begin(), row.cells.end(), "");
        if (filled <= fullest_above) continue;
        if (!row.starts_with_hash) fullest_above = filled;
        const std::size_t named = row.count_of(wanted);
        // A comment may list the columns too, so a later row with as many names wins.
        const bool beats_comment = best != nullptr && best->starts_with_hash && named == most_named;
        if (named <= most_named && !beats_comment) continue;
        best = &row;
        most_named = named;
    }
    return best;
}

// A header may itself start with #, as in `#CHROM<tab>POS`. It is then as wide as the rows.
const TableRow& header_by_shape(const std::vector<TableRow>& rows) {
    const TableRow& plain = first_uncommented(rows);
    return *std::find_if(rows.begin(), rows.end(), [&](const TableRow& row) {
        return row.width() >= plain.width() && row.width() <= plain.cells.size();
    });
}

class ArgumentReader {
public:
    ArgumentReader(const TextFile& file, const TableFormat& format)
        : format_(format),
          in_lines_(file.record_end == RecordEnd::line),
          reader_(file, separator_of(file, format)) {}

    ArgumentTable read(const std::vector<std::string>& wanted) {
        const std::vector<TableRow> preview = reader_.preview();
        if (preview.empty()) return {};
        if (format_.colsep) check_separator(preview);
        if (format_.header) read_header(preview, wanted);
        while (auto row = reader_.next_row()) {
            reader_.warn_if_commented(*row);
            check_quotes(*row);
            if (table_.names.empty()) {
                first_line_ = row->line;
                table_.names.resize(row->cells.size());
            }
            fit(*row);
            table_.rows.push_back(std::move(row->cells));
            table_.lines.push_back(row->line);
        }
        return std::move(table_);
    }

private:
    [[noreturn]] void fail(std::uint64_t line, std::string_view complaint) const {
        throw UsageError(fmt::format("{}: {}", reader_.place(line), complaint));
    }

    void check_separator(const std::vector<TableRow>& rows) const {
        if (std::any_of(rows.begin(), rows.end(), [](auto& row) { return row.cells.size() > 1; }))
            return;
        const TableRow& first = first_uncommented(rows);
        const auto other = first.cells[0].find_first_of(",;\t");
        if (other == std::string::npos) return;
        fail(first.line,
             fmt::format("--colsep does not occur, but '{0}' does; to split at that, write "
                         "--colsep '{0}'",
                         printable(first.cells[0].substr(other, 1))));
    }

    void read_header(const std::vector<TableRow>& rows, const std::vector<std::string>& wanted) {
        const TableRow* found = in_lines_ ? header_by_names(rows, wanted) : &rows.front();
        if (found == nullptr) {
            found = &header_by_shape(rows);
            check_guessed_header(*found, rows);
        }
        const TableRow& header = reader_.read_header(found->line);
        check_quotes(header);
        first_line_ = header.line;
        for (const std::string& name : header.cells) table_.names.emplace_back(trim(name));
    }

    // Checks a header that no column name in the command confirms. A wrong guess would run the true
    // header as a task.
    void check_guessed_header(const TableRow& header, const std::vector<TableRow>& rows) const {
        if (header.starts_with_hash) {
            say(fmt::format(
                "warning: {} starts with #, and is read as the header; --comment '#' skips such "
                "lines",
                reader_.place(header.line)));
            return;
        }
        if (&header == &rows.back()) return;
        const TableRow& next = *(&header + 1);
        if (header.width() == 1 && next.width() > 1) {
            fail(header.line,
                 fmt::format("this looks like a title, as it has one cell and line {} has {}; "
                             "remove it, or use the columns' names in the command",
                             next.line, next.width()));
        }
        // An index may leave the first column unnamed. Further gaps suggest a row of group titles.
        const auto names =
            std::span(header.cells).first(std::min(next.width(), header.cells.size()));
        if (std::count(names.begin(), names.end(), "") > (header.cells[0].empty() ? 1 : 0)) {
            say(
                fmt::format("warning: {} is read as the header, though it leaves columns unnamed; "
                            "if it is a title, remove it",
                            reader_.place(header.line)));
        }
    }

    void check_quotes(const TableRow& row) const {
        if (row.flaw == TableRow::Flaw::none) return;
        fail(row.line,
             fmt::format("{} in column {}; to keep a quote, double it and quote the whole cell",
                         row.flaw == TableRow::Flaw::open_quote
                             ? "a quote is opened and never closed"
                             : "text follows the closing quote",
                         row.flawed_cell + 1));
    }

    // Gives the row as many cells as the table has columns. A spreadsheet may leave extra
    // separators at the ends of some rows.
    void fit(TableRow& row) const {
        const ArgumentRow& names = table_.names;
        std::size_t needed = names.size();
        while (format_.header && needed > 0 && names[needed - 1].empty()) --needed;
        if (row.width() > names.size() || row.cells.size() < needed) {
            const std::size_t has = row.width() > names.size() ? row.width() : row.cells.size();
            const bool below_title = table_.rows.empty() && has > needed;
            fail(row.line,
                 fmt::format("this has {}, but {} has {}; {}", counted(has, "column"),
                             reader_.place(first_line_), names.size(),
                             below_title ? "if that is a title, remove it"
                                         : "every row needs as many, though some may be empty"));
        }
        row.cells.resize(names.size());
    }

    const TableFormat& format_;
    bool in_lines_;
    TableReader reader_;
    ArgumentTable table_;
    std::uint64_t first_line_ = 0;
};

// Ends each word with a NUL byte, which no word of a command line can hold.
TextFile file_of_words(std::span<const std::string> words, const std::string& mark) {
    TextFile file{"the list after " + mark, "", "", RecordEnd::nul};
    for (const std::string& word : words) (file.text += word) += '\0';
    return file;
}

void link(ArgumentTable& table, const ArgumentTable& more, const std::string& mark) {
    if (table.rows.size() != more.rows.size()) {
        throw UsageError(fmt::format(
            "{} links {} with {}, and would leave some out; give both as many, or drop the + for "
            "every combination",
            mark, counted(table.rows.size(), "value"), more.rows.size()));
    }
    table.names.insert(table.names.end(), more.names.begin(), more.names.end());
    for (std::size_t row = 0; row < table.rows.size(); ++row)
        table.rows[row].insert(table.rows[row].end(), more.rows[row].begin(), more.rows[row].end());
}

}  // namespace

bool is_source_mark(const std::string& word) {
    return word == ":::" || word == "::::" || word == ":::+" || word == "::::+";
}

TextFile read_input_file(const std::string& path, const TableFormat& format) {
    return read_text_file(path, format.comment,
                          format.nul_separated ? RecordEnd::nul : RecordEnd::line);
}

ArgumentTable parse_table(const TextFile& file, const TableFormat& format,
                          const std::vector<std::string>& wanted) {
    return ArgumentReader(file, format).read(wanted);
}

std::vector<ArgumentTable> read_sources(const std::vector<std::string>& words,
                                        const TableFormat& format,
                                        const std::vector<std::string>& wanted) {
    std::vector<ArgumentTable> sources;
    for (auto word = words.begin(); word != words.end();) {
        const std::string& mark = *word++;
        const auto next_mark = std::find_if(word, words.end(), is_source_mark);
        const auto add = [&](const TextFile& file) {
            ArgumentTable table = parse_table(file, format, wanted);
            if (mark.starts_with("::::")) table.file = file.name;
            if (mark.ends_with('+') && !sources.empty()) return link(sources.back(), table, mark);
            if (table.rows.empty())
                say(fmt::format("warning: {} has no value, so there is no task", file.name));
            sources.push_back(std::move(table));
        };
        const bool files = mark.starts_with("::::");
        if (!files) add(file_of_words({word, next_mark}, mark));
        if (files && word == next_mark) throw UsageError(mark + " needs the name of a file");
        for (; files && word != next_mark; ++word) add(read_input_file(*word, format));
        word = next_mark;
    }
    return sources;
}

}  // namespace gruppetto
