// The values after `:::` and `::::`, as tables. All failures are UsageError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text_file.hpp"

namespace gruppetto {

struct TableFormat {
    std::optional<std::string> colsep;
    bool header = false;
    std::string comment{};
    bool nul_separated = false;
};

using ArgumentRow = std::vector<std::string>;

// Every row has as many cells as there are names.
struct ArgumentTable {
    ArgumentRow names;  // all empty if there is no header
    std::vector<ArgumentRow> rows;
    std::string file{};                  // empty for a list on the command line
    std::vector<std::uint64_t> lines{};  // of each row in it
};

bool is_source_mark(const std::string& word);
TextFile read_input_file(const std::string& path, const TableFormat& format);
// `wanted` are the names that the command uses, which tell a header from the lines above it.
ArgumentTable parse_table(const TextFile& file, const TableFormat& format,
                          const std::vector<std::string>& wanted);
// `words` must start with one of the marks :::, ::::, :::+ and ::::+.
std::vector<ArgumentTable> read_sources(const std::vector<std::string>& words,
                                        const TableFormat& format,
                                        const std::vector<std::string>& wanted);

}  // namespace gruppetto
