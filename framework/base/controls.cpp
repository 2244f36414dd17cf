#include "base/controls.hpp"

#include <fmt/format.h>

#include <boost/locale/utf.hpp>

namespace gruppetto {
namespace {

struct FirstCharacter {
    std::size_t size;
    bool is_control;
};

// A byte that starts no valid UTF-8 character is treated as a character of its own.
FirstCharacter first_character(std::string_view text, std::string_view kept) {
    namespace utf = boost::locale::utf;
    const char* end = text.data();
    utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
    if (code == utf::illegal || code == utf::incomplete) {
        code = static_cast<unsigned char>(text.front());
        end = text.data() + 1;
    }
    const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    return {static_cast<std::size_t>(end - text.data()),
            is_control && kept.find(text.front()) == std::string_view::npos};
}

}  // namespace

bool has_controls(std::string_view text, std::string_view kept) {
    while (!text.empty()) {
        const FirstCharacter first = first_character(text, kept);
        if (first.is_control) return true;
        text.remove_prefix(first.size);
    }
    return false;
}

bool is_utf8(std::string_view text) {
    while (!text.empty()) {
        const std::size_t size = first_character(text, {}).size;
        if (size == 1 && static_cast<unsigned char>(text.front()) >= 0x80) return false;
        text.remove_prefix(size);
    }
    return true;
}

std::string escape_controls(std::string_view text, std::string_view kept) {
    std::string shown;
    while (!text.empty()) {
        const FirstCharacter first = first_character(text, kept);
        for (const char byte : text.substr(0, first.size)) {
            if (!first.is_control) {
                shown += byte;
            } else if (byte == '\n' || byte == '\t') {
                shown += byte == '\n' ? "\\n" : "\\t";
            } else {
                shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
            }
        }
        text.remove_prefix(first.size);
    }
    return shown;
}

}  // namespace gruppetto
