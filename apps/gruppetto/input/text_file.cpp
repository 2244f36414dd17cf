#include "text_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gruppetto {

bool is_binary_byte(char letter) {
    constexpr std::string_view allowed = "\t\n\v\f\r\x1b";
    return static_cast<unsigned char>(letter) < 0x20 &&
           allowed.find(letter) == std::string_view::npos;
}

std::string name_of_file(const std::string& path) {
    return path == "-" ? "standard input" : printable(path, 4096);
}

// Stops at the first sign of binary data, so that a wrong name cannot mean reading a huge file.
std::string read_text_file(const std::string& path) {
    try {
        const Fd file = path == "-" ? Fd(dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
        std::string head(4096, '\0');
        const ssize_t size = read(file.get(), head.data(), head.size());
        head.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
        if (size == 0 || std::any_of(head.begin(), head.end(), is_binary_byte)) return head;
        return head + read_all(file.get(), path);
    } catch (const std::system_error& error) {
        throw UsageError(
            fmt::format("cannot read {}: {}", name_of_file(path), error.code().message()));
    }
}

std::vector<Line> text_lines(std::string_view content, const std::string& name) {
    constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
    if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
        throw UsageError(fmt::format("{} is UTF-16 text; save it as UTF-8", name));
    }
    const bool ends_lines_with_cr = content.find('\n') == std::string_view::npos;
    std::vector<Line> lines;
    std::uint64_t number = 0;
    for (std::string_view text : split(content, ends_lines_with_cr ? '\r' : '\n')) {
        ++number;
        if (const auto* byte = std::find_if(text.begin(), text.end(), is_binary_byte);
            byte != text.end()) {
            throw UsageError(fmt::format("{} is binary, not text: line {} holds the byte 0x{:02x}",
                                         name, number, static_cast<int>(*byte)));
        }
        // On any line, because files get joined.
        while (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
        while (text.ends_with('\r')) text.remove_suffix(1);
        if (text.find('\r') != std::string_view::npos) {
            throw UsageError(
                fmt::format("{}, line {}: a carriage return stands in mid-line; save the file with "
                            "one kind of line ending",
                            name, number));
        }
        if (!trim(text).empty()) lines.push_back({number, text});
    }
    return lines;
}

}  // namespace gruppetto
