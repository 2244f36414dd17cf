#include "tasks/attributes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/controls.hpp"
#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

constexpr std::array<std::string_view, key_count> key_names{
    "name",  "step",    "size",    "time",     "cpus",       "gpus",    "mem",     "ranks",
    "after", "publish", "restart", "priority", "idempotent", "retries", "timeout", "added-from"};
// A stored task file keeps a table's cells as `column.NAME=VALUE`.
constexpr std::string_view cell_prefix = "column.";
constexpr std::uint64_t largest_attribute = 1'000'000;
constexpr std::size_t longest_folder_name = 240;

std::optional<Key> key_named(std::string_view name) {
    const auto* const found = std::ranges::find(key_names, name);
    if (found == key_names.end()) return std::nullopt;
    return static_cast<Key>(found - key_names.begin());
}

std::string percent_encoded(std::string_view text, std::string_view special) {
    std::string encoded;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if (byte < ' ' || byte == 0x7F || letter == '%' || is_one_of(letter, special)) {
            encoded += fmt::format("%{:02X}", byte);
        } else {
            encoded += letter;
        }
    }
    return encoded;
}

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    for (; !text.empty(); text.remove_prefix(1)) {
        unsigned byte = 0;
        const bool is_code = text[0] == '%' && text.size() > 2 &&
                             std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1;
        decoded += is_code ? static_cast<char>(byte) : text[0];
        if (is_code) text.remove_prefix(2);
    }
    return decoded;
}

[[noreturn]] void refuse_value(Key key, std::string_view wanted, std::string_view given) {
    throw UsageError(fmt::format("{} takes {}, not '{}'", name_of(key), wanted, printable(given)));
}

std::uint32_t count_in(const std::string& text, Key key, std::uint32_t least) {
    // A table's writer may have made 2 into 2.0.
    const double count = parse_number(trim(text)).value_or(-1);
    if (count != std::floor(count) || count < least || count > largest_attribute)
        refuse_value(key, fmt::format("a whole number from {} to {}", least, largest_attribute),
                     text);
    return static_cast<std::uint32_t>(count);
}

Seconds duration_in(const std::string& text, Key key) {
    const auto seconds = parse_duration(trim(text));
    if (!seconds) refuse_value(key, "a time such as 90, 1.5s, 10m, 2h or 1:30:00", text);
    return *seconds;
}

std::uint32_t gpus_in(const std::string& text) {
    const auto gpus = thousandths_of_gpus(parse_number(trim(text)).value_or(-1));
    if (!gpus) refuse_value(Key::gpus, "a whole number, or a share of one such as 0.5", text);
    return *gpus;
}

void read_memory(const std::string& text, Terms& terms) {
    const std::size_t dots = text.find("..");
    const auto least = parse_memory(std::string_view(text).substr(0, dots));
    const auto most = dots == std::string::npos ? least : parse_memory(text.substr(dots + 2));
    if (!least || !most || *most < *least)
        refuse_value(Key::mem, "a size such as 500M or 8G, or a rising range such as 4G..32G",
                     text);
    terms.shape.memory = *least;
    terms.most_memory = *most;
}

std::int32_t priority_in(const std::string& text) {
    const double priority = parse_number(trim(text)).value_or(0.5);
    if (priority != std::floor(priority) || std::abs(priority) > 1e9)
        refuse_value(Key::priority, "a whole number", text);
    return static_cast<std::int32_t>(priority);
}

bool is_yes(const std::string& text) {
    if (text == "yes" || text == "true" || text == "1") return true;
    if (text == "no" || text == "false" || text == "0") return false;
    refuse_value(Key::idempotent, "yes or no", text);
}

void check_name(const std::string& name) {
    if (name.find_first_not_of("0123456789") == std::string::npos) {
        throw UsageError(fmt::format(
            "the name '{0}' is a number, and would be taken for a task's; write 'task{0}'", name));
    }
    if (trim(name) != name)
        throw UsageError(fmt::format("the name '{}' begins or ends in a blank", printable(name)));
    if (folder_name_of(name).size() > longest_folder_name) {
        throw UsageError(fmt::format("the name '{}' is too long for a folder, which takes {} bytes",
                                     printable(name, 40), longest_folder_name));
    }
}

void check_restart_glob(const std::string& glob) {
    const auto parts = split(glob, '/');
    if (glob.starts_with('/') || std::ranges::count(parts, "..") > 0 ||
        glob.find(out_placeholder) != std::string::npos)
        refuse_value(Key::restart, "a glob that is relative to {out}, such as '*.cpt'", glob);
}

bool has_known_key(std::string_view comment) {
    while (!(comment = trim(comment)).empty()) {
        const std::string_view word = comment.substr(0, comment.find_first_of(" \t"));
        const std::string_view key = split_once(word, '=').first;
        if (word == name_of(Key::idempotent) || word.starts_with(cell_prefix) ||
            (key != word && key_named(key)))
            return true;
        comment.remove_prefix(word.size());
    }
    return false;
}

}  // namespace

std::string_view name_of(Key key) {
    return key_names.at(static_cast<std::size_t>(key));
}

Attributes::Attributes(std::string_view text) {
    for (const std::string& word : shell_words(text)) {
        auto [name, value] = split_once(word, '=');
        if (word == name_of(Key::idempotent)) value = "yes";
        if (name.starts_with(cell_prefix)) {
            row.push_back(
                {percent_decoded(name.substr(cell_prefix.size())), percent_decoded(value)});
            continue;
        }
        const std::optional<Key> key = key_named(name);
        if (!key) {
            const std::vector<std::string> known(key_names.begin(), key_names.end() - 1);
            throw UsageError(name == word ? fmt::format("'{}' is not of the form key=value; quote "
                                                        "a value that has blanks",
                                                        printable(word))
                                          : fmt::format("unknown key '{}'; the keys are {}",
                                                        printable(name), join(known, ", ")));
        }
        if (has(*key)) throw UsageError(fmt::format("{} is given twice", name));
        if (value.empty()) throw UsageError(fmt::format("{} has no value", name));
        (*this)[*key] = value;
    }
}

void Attributes::override_with(const Attributes& others) {
    for (std::size_t key = 0; key < key_count; ++key) {
        if (!others.values_[key].empty()) values_[key] = others.values_[key];
    }
    if (!others.row.empty()) row = others.row;
}

std::string Attributes::text() const {
    std::string text;
    const auto add = [&](std::string_view key, std::string_view value) {
        if (!text.empty()) text += ' ';
        text.append(key).append("=").append(double_quote(value));
    };
    for (std::size_t key = 0; key < key_count; ++key) {
        if (!values_[key].empty()) add(key_names[key], values_[key]);
    }
    for (const Cell& cell : row) {
        add(std::string(cell_prefix) + percent_encoded(cell.column, "= \"'\\"),
            percent_encoded(cell.value, ""));
    }
    return text;
}

Seconds Attributes::time() const {
    return has(Key::time) ? duration_in((*this)[Key::time], Key::time) : unknown;
}

double Attributes::size() const {
    if (!has(Key::size)) return unknown;
    const double size = parse_number(trim((*this)[Key::size])).value_or(0);
    if (size <= 0) refuse_value(Key::size, "a positive number", (*this)[Key::size]);
    return size;
}

Terms Attributes::terms(Terms defaults) const {
    Terms terms = defaults;
    Shape& shape = terms.shape;
    const Attributes& given = *this;
    if (has(Key::cpus)) shape.cpus = count_in(given[Key::cpus], Key::cpus, 1);
    if (has(Key::ranks)) shape.ranks = count_in(given[Key::ranks], Key::ranks, 1);
    if (std::uint64_t{shape.cpus} * shape.ranks > largest_attribute)
        throw UsageError(fmt::format("its ranks have more than {} CPUs", largest_attribute));
    if (has(Key::gpus)) shape.gpus = gpus_in(given[Key::gpus]);
    if (has(Key::mem)) read_memory(given[Key::mem], terms);
    if (has(Key::priority)) terms.priority = priority_in(given[Key::priority]);
    if (has(Key::idempotent)) terms.idempotent = is_yes(given[Key::idempotent]);
    if (has(Key::retries)) terms.retries = count_in(given[Key::retries], Key::retries, 0);
    if (has(Key::timeout)) terms.timeout = duration_in(given[Key::timeout], Key::timeout);
    if (terms.timeout == 0) terms.timeout = never;
    terms.restarts = has(Key::restart);
    // All its attempts work in one folder.
    if (terms.restarts) terms.idempotent = false;
    return terms;
}

void Attributes::check() const {
    for (std::size_t key = 0; key < key_count; ++key) {
        if (has_controls(values_[key]))
            refuse_value(static_cast<Key>(key), "text without control characters", values_[key]);
    }
    if (has(Key::name)) check_name((*this)[Key::name]);
    if ((*this)[Key::publish].starts_with('~'))
        refuse_value(Key::publish, "a path in which no shell has to expand a ~",
                     (*this)[Key::publish]);
    if (has(Key::restart)) check_restart_glob((*this)[Key::restart]);
    time();
    size();
    terms({});
}

CommentedCommand split_attributes(std::string_view line) {
    constexpr std::string_view mark = "#:";
    if (line.find(mark) == std::string_view::npos) return {line, {}};
    std::size_t at = line.find(mark, find_closing_comment(line));
    while (at != std::string_view::npos && at > 0 && !is_one_of(line[at - 1], " \t;&|)"))
        at = line.find(mark, at + 1);
    if (at == std::string_view::npos) return {line, {}};
    const std::string_view comment = line.substr(at + mark.size());
    if (!has_known_key(comment)) return {line, {}, true};
    std::string_view command = line.substr(0, at);
    // A blank after a backslash belongs to a word.
    while (!command.empty() && is_one_of(command.back(), " \t") && !command.ends_with("\\ "))
        command.remove_suffix(1);
    return {command, comment};
}

std::optional<std::uint64_t> parse_memory(std::string_view text) {
    constexpr double most = 0x1p60;
    text = trim(text);
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    std::string unit(trim(text.substr(digits)));
    for (char& letter : unit) letter = static_cast<char>(std::toupper(letter));
    if (unit.empty()) unit = "M";
    const std::size_t power = std::string_view("KMGT").find(unit[0]);
    const std::string_view rest = std::string_view(unit).substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "IB"))
        return std::nullopt;
    const double bytes = std::ldexp(parse_number(text.substr(0, digits)).value_or(0),
                                    10 * static_cast<int>(power + 1));
    if (bytes < 1 || bytes > most) return std::nullopt;
    return static_cast<std::uint64_t>(bytes);
}

std::string memory_to_ask_for(std::uint64_t bytes) {
    const double megabytes = static_cast<double>(bytes) / 0x1p20;
    if (megabytes > 4000) return fmt::format("{:.0f}G", std::ceil(megabytes / 1024));
    const double step = megabytes > 100 ? 50 : 10;
    return fmt::format("{:.0f}M", step * std::max(std::ceil(megabytes / step), 1.0));
}

std::string label_for(std::uint64_t task, std::string_view name) {
    return name.empty() ? std::to_string(task) : printable(name, longest_folder_name);
}

std::string folder_name_of(std::string_view name) {
    // With a dot in front it would be hidden, or be the folder above.
    return name.starts_with('.') ? "%2E" + percent_encoded(name.substr(1), "/")
                                 : percent_encoded(name, "/");
}

}  // namespace gruppetto
