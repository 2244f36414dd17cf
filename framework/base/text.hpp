#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The whole text must be one finite number, whatever the locale.
std::optional<double> parse_number(std::string_view text);
std::optional<std::uint64_t> parse_count(std::string_view text);
// "90", "1.5s", "250ms", "10m", "2h", "1d" or "1:30:00".
std::optional<Seconds> parse_duration(std::string_view text);

std::string format_duration(Seconds seconds);
std::string format_energy(double joules);
// "1 task", "2 tasks".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {});
// One line that cannot steer a terminal: control bytes are escaped, and a long text is cut.
std::string printable(std::string_view text, std::size_t longest = 200);

// Gruppetto's own words: one line on standard error.
void say(std::string_view message);

}  // namespace gruppetto
