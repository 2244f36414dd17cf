#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/seconds.hpp"

namespace gruppetto {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
// The text before and after the first `separator`. Without one, the second part is empty.
std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator);
// The keys and values of "key=value,key=value", in order. A key without `=` has an empty value.
std::vector<std::pair<std::string_view, std::string_view>> split_settings(std::string_view list);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// The whole text must be one finite number, whatever the locale.
std::optional<double> parse_number(std::string_view text);
std::optional<std::uint64_t> parse_count(std::string_view text);
// "90", "1.5s", "250ms", "10m", "2h", "1d" or "1:30:00".
std::optional<Seconds> parse_duration(std::string_view text);

std::string format_duration(Seconds seconds);
std::string format_energy(double joules);
// "512 MiB", "1.5 GiB".
std::string format_bytes(std::uint64_t bytes);
// "1 task", "2 tasks".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {});
// One line that cannot steer a terminal: control bytes are escaped, and a long text is cut.
std::string printable(std::string_view text, std::size_t longest = 200);

// Prints a message of Gruppetto's own on standard error, after "gruppetto: ".
void say(std::string_view message);

}  // namespace gruppetto
