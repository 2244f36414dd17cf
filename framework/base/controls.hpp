// Control characters, with which a user's text could steer a terminal or forge a line of ours: C0,
// DEL and C1. A byte from 0x80 to 0x9f outside any UTF-8 character is C1 to an 8-bit terminal.
#pragma once

#include <string>
#include <string_view>

namespace gruppetto {

// In both functions, the characters in `kept` do not count as control characters.
bool has_controls(std::string_view text, std::string_view kept = {});
// Writes \n, \t or \xHH for each byte of a control character.
std::string escape_controls(std::string_view text, std::string_view kept = {});
bool is_utf8(std::string_view text);

}  // namespace gruppetto
