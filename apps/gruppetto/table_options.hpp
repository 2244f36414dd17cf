#pragma once

#include <algorithm>

#include "argument_table.hpp"
#include "launch/command_line.hpp"

namespace gruppetto {

// For `run` and `submit`. A linked program has no use for these.
inline void add_table_options(CommandLine& line, TableFormat& format) {
    line.option(
        "--colsep", "RE", [&format](const std::string& text) { format.colsep = text; },
        "Split each argument into columns {1}, {2}, ... at RE, such as , or '\\t'");
    line.flag("--header", format.header,
              "The first value or line of each source names its columns");
}

// GNU parallel's spelling is `--header :`.
inline Arguments without_header_colon(Arguments arguments) {
    const Arguments spelling{"--header", ":"};
    const auto sources = std::find_if(arguments.begin(), arguments.end(), is_source_mark);
    const auto found = std::search(arguments.begin(), sources, spelling.begin(), spelling.end());
    if (found != sources) arguments.erase(found + 1);
    return arguments;
}

}  // namespace gruppetto
