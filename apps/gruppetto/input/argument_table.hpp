// The values after `:::` and `::::`, as tables. All failures are UsageError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gruppetto {

struct TableFormat {
    std::optional<std::string> colsep;
    bool header = false;
};

using ArgumentRow = std::vector<std::string>;

// Every row has as many cells as there are names.
struct ArgumentTable {
    ArgumentRow names;  // empty ones without a header
    std::vector<ArgumentRow> rows;
};

bool is_source_mark(const std::string& word);
ArgumentTable parse_table(std::string_view content, const std::string& name,
                          const TableFormat& format);
// `words` starts with a mark.
std::vector<ArgumentTable> read_sources(const std::vector<std::string>& words,
                                        const TableFormat& format);

}  // namespace gruppetto
