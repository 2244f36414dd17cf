#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "base/controls.hpp"

namespace gruppetto {
namespace {

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
    Number value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end) return std::nullopt;
    return value;
}

std::optional<Seconds> parse_clock_time(std::string_view text) {
    const auto parts = split(text, ':');
    if (parts.size() != 3) return std::nullopt;
    Seconds total = 0;
    for (const std::string_view part : parts) {
        const auto value = parse_count(part);
        if (!value) return std::nullopt;
        total = total * 60 + static_cast<Seconds>(*value);
    }
    return total;
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n\f\v";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (;;) {
        const auto end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

std::pair<std::string_view, std::string_view> split_once(std::string_view text, char separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) return {text, ""};
    return {text.substr(0, at), text.substr(at + 1)};
}

std::vector<std::pair<std::string_view, std::string_view>> split_settings(std::string_view list) {
    std::vector<std::pair<std::string_view, std::string_view>> settings;
    for (const std::string_view setting : split(list, ','))
        settings.push_back(split_once(setting, '='));
    return settings;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return text.starts_with(prefix); });
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string joined;
    for (const std::string& part : parts) {
        if (&part != parts.data()) joined += separator;
        joined += part;
    }
    return joined;
}

std::optional<double> parse_number(std::string_view text) {
    const auto value = parse_whole<double>(text);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
    return parse_whole<std::uint64_t>(text);
}

std::optional<Seconds> parse_duration(std::string_view text) {
    if (text.find(':') != std::string_view::npos) return parse_clock_time(text);
    constexpr std::array<std::pair<std::string_view, Seconds>, 6> units{
        {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"", 1}}};
    for (const auto& [suffix, length] : units) {
        if (!text.ends_with(suffix)) continue;
        const auto value = parse_number(text.substr(0, text.size() - suffix.size()));
        if (value && *value >= 0 && std::isfinite(*value * length)) return *value * length;
    }
    return std::nullopt;
}

std::string format_duration(Seconds seconds) {
    if (seconds < 0.0995) return fmt::format("{:.0f} ms", seconds * 1e3);
    if (seconds < 99.95) return fmt::format("{:.1f} s", seconds);
    const long long whole = std::llround(seconds);
    if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
    return fmt::format("{} h {:02} min", whole / 3600, whole % 3600 / 60);
}

std::string format_bytes(std::uint64_t bytes) {
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
    double amount = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
    return fmt::format("{:g} {}", amount < 100 ? std::round(10 * amount) / 10 : std::round(amount),
                       units.at(unit));
}

std::string format_energy(double joules) {
    if (joules < 0.001) return "0 J";
    if (joules < 999.5) return fmt::format("{:.3g} J", joules);
    if (joules < 360e3) return fmt::format("{:.1f} kJ", joules / 1e3);
    return fmt::format("{:.2f} kWh", joules / 3.6e6);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
    if (count == 1) return fmt::format("1 {}", one);
    return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string printable(std::string_view text, std::size_t longest) {
    // The cut falls between characters, which have at most three bytes after their first.
    std::size_t size = std::min(longest, text.size());
    while (size < text.size() && size < longest + 3 &&
           (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80)
        ++size;
    return escape_controls(text.substr(0, size)) + (size < text.size() ? "..." : "");
}

void say(std::string_view message) {
    const std::string line = fmt::format("gruppetto: {}\n", escape_controls(message, "\n"));
    std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace gruppetto
