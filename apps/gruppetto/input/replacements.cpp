#include "replacements.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "habits.hpp"
#include "tasks/names.hpp"

namespace gruppetto {
namespace {

std::string unchanged(std::string_view path) {
    return std::string(path);
}

std::string without_extension(std::string_view path) {
    const auto dot = path.find_last_of("./");
    return std::string(dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot)
                                                                         : path);
}

std::string without_folder(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

std::string stem_of(std::string_view path) {
    return without_extension(without_folder(path));
}

// As dirname(1).
std::string folder_of(std::string_view path) {
    const std::string root_or_here = path.starts_with('/') ? "/" : ".";
    path = path.substr(0, path.find_last_not_of('/') + 1);
    path = path.substr(0, path.rfind('/') + 1);
    path = path.substr(0, path.find_last_not_of('/') + 1);
    return path.empty() ? root_or_here : std::string(path);
}

// Links are not followed, so `..` stays.
std::string absolute_path(std::string_view path) {
    while (path.starts_with("./"))
        path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
    return std::filesystem::current_path() / path;
}

// The first suffix that fits is used. The empty one comes first, so that a column may have a name
// such as `tabs`.
constexpr std::array<std::pair<std::string_view, Columns::Modifier>, 6> modifiers{
    {{"", unchanged},
     {"/.", stem_of},
     {"//", folder_of},
     {"/", without_folder},
     {".", without_extension},
     {"abs", absolute_path}}};

ArgumentRow names_in(const std::vector<ArgumentTable>& sources) {
    ArgumentRow names;
    for (const ArgumentTable& source : sources)
        names.insert(names.end(), source.names.begin(), source.names.end());
    return names;
}

// False for a brace expansion such as {a,b} or {1..3}, and for a block of code.
bool could_be_column(std::string_view name) {
    return !name.empty() && trim(name) == name &&
           name.find_first_of(",;$()'\"|=") == std::string_view::npos &&
           name.find("..") == std::string_view::npos;
}

void refuse_perl(std::string_view command) {
    const std::size_t start = command.find("{=");
    const std::size_t end = command.find("=}", std::min(start, command.size()) + 2);
    if (end == std::string_view::npos) return;
    throw UsageError(
        fmt::format("{}: Perl expressions are not supported; edit the value in the command, as in "
                    "'v={{}}; echo \"${{v/old/new}}\"'",
                    printable(command.substr(start, end + 2 - start))));
}

}  // namespace

std::vector<std::string> column_names_in(const std::string& command) {
    std::vector<std::string> names;
    const ShellTemplate scan(command, [&](std::string_view braced, Quoting) {
        const std::string_view name = braced.substr(1, braced.size() - 2);
        for (const auto& [suffix, modify] : modifiers) {
            if (!name.ends_with(suffix)) continue;
            const std::string column(name.substr(0, name.size() - suffix.size()));
            const bool is_new = std::find(names.begin(), names.end(), column) == names.end();
            if (is_new && column.find_first_not_of("-0123456789./#%") != std::string::npos)
                names.push_back(column);
        }
        return false;
    });
    return names;
}

Replacements::Replacements(const std::string& command, const std::vector<ArgumentTable>& sources,
                           const Attributes& attributes)
    : columns_(sources),
      has_parents_(attributes.has(Key::after)),
      has_ranks_(attributes.has(Key::ranks)),
      template_(parse(command)) {}

ShellTemplate Replacements::parse(const std::string& command) {
    refuse_perl(command);
    // {%} is the worker's number, which is known only when the task starts, so it becomes a
    // variable.
    const ShellTemplate slots(command, "{%}");
    const std::string text = slots.fill_with_variable("GRUPPETTO_WORKER");
    const auto recogniser = [this](auto braced, auto quoting) {
        return recognise(braced, quoting);
    };
    ShellTemplate parsed(text, recogniser);
    const std::string_view start = trim(text);
    begins_with_value_ =
        start.starts_with('{') && columns_.use_of(start.substr(1, start.find('}') - 1));
    // A task that reads its parents' folders gets its arguments through `after`.
    const bool reads_parents =
        has_parents_ && ShellTemplate(text, in_placeholder).has_placeholder();
    if (parsed.has_placeholder() || slots.has_placeholder() || reads_parents) return parsed;
    return {text + " {}", recogniser};
}

bool Replacements::recognise(std::string_view braced, Quoting quoting) {
    const std::string_view name = braced.substr(1, braced.size() - 2);
    const auto use = columns_.use_of(name);
    if (braced == out_placeholder || (braced == in_placeholder && has_parents_) ||
        (braced == mpirun_placeholder && has_ranks_)) {
        if (!use) return false;
        throw UsageError(fmt::format("{} is {}; give the column `{}` another name", braced,
                                     braced == out_placeholder  ? "the attempt's folder"
                                     : braced == in_placeholder ? "the parents' folders"
                                                                : "the task's launcher",
                                     name));
    }
    if (use) {
        uses_.push_back(*use);
    } else {
        columns_.refuse_if_misspelt(braced, quoting);
    }
    return use.has_value();
}

Columns::Columns(const std::vector<ArgumentTable>& sources) : names_(names_in(sources)) {
    for (const std::string& name : names_) {
        std::string distinct = name;
        while (distinct.empty() || std::ranges::count(distinct_names_, distinct) > 0)
            distinct +=
                fmt::format("{}{}", distinct.empty() ? "" : "_", distinct_names_.size() + 1);
        distinct_names_.push_back(std::move(distinct));
    }
}

void Columns::refuse_if_misspelt(std::string_view braced, Quoting quoting) const {
    const std::string_view name = braced.substr(1, braced.size() - 2);
    // In single quotes, braces more likely belong to awk or to a regular expression.
    if (quoting == Quoting::single || !could_be_column(name)) return;
    const bool has_names =
        std::any_of(names_.begin(), names_.end(), [](auto& each) { return !each.empty(); });
    if (has_names) {
        const bool unsplit =
            names_.size() == 1 && names_[0].find_first_of(",;|") != std::string::npos;
        throw UsageError(fmt::format("{} names no column; the header has {}{}", printable(braced),
                                     printable(join(names_, ", ")),
                                     unsplit ? ", which --colsep would split" : ""));
    }
    const std::string_view number = name.substr(0, name.find_first_of("./"));
    if (quoting == Quoting::none && parse_count(number.substr(number.starts_with('-') ? 1 : 0))) {
        throw UsageError(fmt::format("{} names no column; the arguments have {}", printable(braced),
                                     counted(names_.size(), "column")));
    }
}

std::optional<Columns::Use> Columns::use_of(std::string_view name) const {
    if (name == "#") return Use{Use::Of::number};
    for (const auto& [suffix, modify] : modifiers) {
        if (!name.ends_with(suffix)) continue;
        const std::string column(name.substr(0, name.size() - suffix.size()));
        if (column.empty()) return Use{Use::Of::all, 0, modify};
        const bool from_end = column.starts_with('-');
        // GNU parallel allows blanks after the number.
        const std::string digits = column.substr(0, column.find_last_not_of(' ') + 1);
        const std::uint64_t number = parse_count(digits.substr(from_end ? 1 : 0)).value_or(0);
        if (number >= 1 && number <= names_.size())
            return Use{Use::Of::column, from_end ? names_.size() - number : number - 1, modify};

        const bool exact = std::count(names_.begin(), names_.end(), column) > 0;
        const auto named = [&](const std::string& each) {
            return exact ? each == column : strcasecmp(each.c_str(), column.c_str()) == 0;
        };
        if (std::count_if(names_.begin(), names_.end(), named) > 1)
            throw UsageError(
                fmt::format("the header has more than one column '{}'", printable(column)));
        if (const auto found = std::find_if(names_.begin(), names_.end(), named);
            found != names_.end())
            return Use{Use::Of::column, static_cast<std::size_t>(found - names_.begin()), modify};
    }
    return std::nullopt;
}

std::vector<std::string> Columns::words_for(const Use& use, const Combination& values) {
    if (use.of == Use::Of::number) return {std::to_string(values.number)};
    std::vector<std::string> words;
    std::size_t column = 0;
    for (const ArgumentRow* row : values.rows) {
        for (const std::string& cell : *row) {
            if (column++ == use.column || use.of == Use::Of::all) words.push_back(use.modify(cell));
        }
    }
    return words;
}

std::vector<Cell> Columns::cells_of(const Combination& values) const {
    std::vector<Cell> cells;
    for (const ArgumentRow* row : values.rows) {
        for (const std::string& value : *row)
            cells.push_back({distinct_names_[cells.size()], value});
    }
    return cells;
}

std::string Replacements::fill(const Combination& values) const {
    std::vector<std::string> words;
    return template_.fill_each([&](std::size_t index) {
        words = Columns::words_for(uses_[index], values);
        if (index == 0 && begins_with_value_ && !words.empty()) check_program_value(words[0]);
        return ShellTemplate::Words(words.begin(), words.end());
    });
}

AttributeReplacements::AttributeReplacements(Attributes attributes, const Columns& columns)
    : attributes_(std::move(attributes)) {
    for (std::size_t index = 0; index < key_count; ++index) {
        const auto key = static_cast<Key>(index);
        const std::string_view value = attributes_[key];
        for (std::size_t at = value.find('{'); at != std::string_view::npos;
             at = value.find('{', at + 1)) {
            const std::size_t end = value.find_first_of("{}", at + 1);
            if (end == std::string_view::npos || value[end] != '}') continue;
            const std::string_view braced = value.substr(at, end + 1 - at);
            if (const auto use = columns.use_of(braced.substr(1, braced.size() - 2))) {
                holes_.insert(holes_.begin(), {key, at, braced.size(), *use});
            } else if (braced != out_placeholder) {
                columns.refuse_if_misspelt(braced, Quoting::none);
            }
        }
    }
}

Attributes AttributeReplacements::fill(const Combination& values) const {
    Attributes filled = attributes_;
    for (const Hole& hole : holes_) {
        std::string text = join(Columns::words_for(hole.use, values), " ");
        // A cell that is all of a list is the list, and one within an item is only a part of a
        // name.
        const bool is_list = hole.key == Key::after || hole.key == Key::restart;
        if (is_list && hole.length < attributes_[hole.key].size()) text = escape_glob(text);
        filled[hole.key].replace(hole.at, hole.length, text);
    }
    return filled;
}

}  // namespace gruppetto
