#include "argument_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "text_file.hpp"

namespace gruppetto {
namespace {

class TableReader {
public:
    // `place` is what a line's number follows in a message.
    TableReader(std::span<const Line> lines, std::string place, const TableFormat& format)
        : lines_(lines), place_(std::move(place)), header_(format.header) {
        if (format.colsep) separator_.emplace(*format.colsep, "--colsep");
    }

    ArgumentTable read() {
        ArgumentTable table;
        while (!lines_.empty()) {
            line_ = lines_.front().number;
            ArgumentRow row = read_row();
            const bool blank = separator_ && std::all_of(row.begin(), row.end(),
                                                         [](auto& cell) { return cell.empty(); });
            // Files that were joined repeat their header.
            if (blank || (header_ && row == table.names)) continue;
            if (table.names.empty()) {
                first_line_ = line_;
                table.names = header_ ? row : ArgumentRow(row.size());
                check_separator(row);
                if (header_) continue;
            }
            fit(row, table.names);
            table.rows.push_back(std::move(row));
        }
        return table;
    }

private:
    [[noreturn]] void fail(std::string_view complaint) const {
        throw UsageError(fmt::format("{} {}: {}", place_, line_, complaint));
    }

    void check_separator(const ArgumentRow& first) const {
        const auto other = first[0].find_first_of(",;\t");
        if (!separator_ || first.size() > 1 || other == std::string::npos) return;
        fail(fmt::format("--colsep does not occur, but '{}' does; was the table saved with that?",
                         printable(first[0].substr(other, 1))));
    }

    // A spreadsheet may leave separators at the ends of some rows.
    void fit(ArgumentRow& row, const ArgumentRow& names) const {
        while (row.size() > names.size() && row.back().empty()) row.pop_back();
        std::size_t needed = names.size();
        while (header_ && needed > row.size() && names[needed - 1].empty()) --needed;
        if (row.size() != needed) {
            fail(fmt::format("this has {}, but {} {} has {}", counted(row.size(), "column"), place_,
                             first_line_, names.size()));
        }
        row.resize(names.size());
    }

    void next_line() {
        rest_ = lines_.front().text;
        last_read_ = lines_.front().number;
        lines_ = lines_.subspan(1);
    }

    ArgumentRow read_row() {
        next_line();
        if (!separator_) return {std::string(header_ && first_line_ == 0 ? trim(rest_) : rest_)};
        ArgumentRow row;
        for (bool more = true; more;) {
            std::string_view text = rest_;
            more = cut_at_separator(text);
            if (!trim(text).starts_with('"')) {
                row.emplace_back(trim(text));
                continue;
            }
            rest_ = {trim(text).data() + 1, rest_.data() + rest_.size()};
            row.push_back(read_quoted());
            text = rest_;
            more = cut_at_separator(text);
            if (!trim(text).empty())
                fail(fmt::format("text follows the closing quote in column {}", row.size()));
        }
        return row;
    }

    // Leaves `text` as what comes before the separator, and `rest_` as what follows it.
    bool cut_at_separator(std::string_view& text) {
        const auto match = separator_->find(text);
        const char* const end = text.data() + text.size();
        rest_ = {match.empty() ? end : match[0].data() + match[0].size(), end};
        if (!match.empty()) text = {text.data(), match[0].data()};
        return !match.empty();
    }

    // Two quotes stand for one, and the cell may go on over several lines.
    std::string read_quoted() {
        for (std::string cell;;) {
            const auto quote = rest_.find('"');
            cell += rest_.substr(0, quote);
            if (quote == std::string_view::npos) {
                if (lines_.empty()) fail("a quote is opened and never closed");
                cell.append(lines_.front().number - last_read_, '\n');
                next_line();
                continue;
            }
            rest_.remove_prefix(quote + 1);
            if (!rest_.starts_with('"')) return cell;
            cell += '"';
            rest_.remove_prefix(1);
        }
    }

    std::span<const Line> lines_;
    std::string place_;
    bool header_;
    std::optional<Pattern> separator_;
    std::string_view rest_;
    std::uint64_t line_ = 0;  // on which the row begins
    std::uint64_t last_read_ = 0;
    std::uint64_t first_line_ = 0;
};

ArgumentTable table_of_words(std::span<const std::string> words, const TableFormat& format) {
    std::vector<Line> lines;
    for (const std::string& word : words) lines.push_back({lines.size() + 1, word});
    return TableReader(lines, "argument", format).read();
}

void link(ArgumentTable& table, const ArgumentTable& more, const std::string& mark) {
    if (table.rows.size() != more.rows.size()) {
        throw UsageError(fmt::format("{} links {} with {}, and would leave some out", mark,
                                     counted(table.rows.size(), "value"), more.rows.size()));
    }
    table.names.insert(table.names.end(), more.names.begin(), more.names.end());
    for (std::size_t row = 0; row < table.rows.size(); ++row)
        table.rows[row].insert(table.rows[row].end(), more.rows[row].begin(), more.rows[row].end());
}

}  // namespace

bool is_source_mark(const std::string& word) {
    return word == ":::" || word == "::::" || word == ":::+" || word == "::::+";
}

ArgumentTable parse_table(std::string_view content, const std::string& name,
                          const TableFormat& format) {
    return TableReader(text_lines(content, name), name + ", line", format).read();
}

std::vector<ArgumentTable> read_sources(const std::vector<std::string>& words,
                                        const TableFormat& format) {
    std::vector<ArgumentTable> sources;
    for (auto word = words.begin(); word != words.end();) {
        const std::string& mark = *word++;
        const auto next_mark = std::find_if(word, words.end(), is_source_mark);
        const auto add = [&](ArgumentTable table) {
            if (mark.ends_with('+') && !sources.empty()) return link(sources.back(), table, mark);
            sources.push_back(std::move(table));
        };
        const bool files = mark.starts_with("::::");
        if (!files) add(table_of_words({word, next_mark}, format));
        if (files && word == next_mark) throw UsageError(mark + " needs the name of a file");
        for (; files && word != next_mark; ++word)
            add(parse_table(read_text_file(*word), name_of_file(*word), format));
        word = next_mark;
    }
    return sources;
}

}  // namespace gruppetto
