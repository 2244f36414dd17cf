// A user's text file, however it was saved. All failures are UsageError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gruppetto {

// The path `-` is standard input.
std::string name_of_file(const std::string& path);
std::string read_text_file(const std::string& path);

struct Line {
    std::uint64_t number;
    std::string_view text;
};

// The lines that are not blank. Refuses what is not text.
std::vector<Line> text_lines(std::string_view content, const std::string& name);
bool is_binary_byte(char letter);

}  // namespace gruppetto
