#include "task_input.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "attribute_reader.hpp"
#include "base/controls.hpp"
#include "base/file.hpp"
#include "base/hints.hpp"
#include "base/lines.hpp"
#include "base/page_releaser.hpp"
#include "base/program.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "habits.hpp"
#include "replacements.hpp"

namespace gruppetto {
namespace {

// Linux passes at most 128 KiB in one argument, and {out} needs room to grow.
constexpr std::size_t longest_command = 120'000;
constexpr std::uint64_t most_commands = 50'000'000;

bool ends_in_backslash(std::string_view line) {
    return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

void check_command(std::string_view command, const auto& place) {
    if (command.size() > longest_command) {
        throw UsageError(
            fmt::format("{}: the command has {} bytes, and the limit is {}; put it in a script",
                        place(), command.size(), longest_command));
    }
}

// Either all commands declare a size, or none.
void take_size(TaskList& tasks, std::string_view command, const auto& place) {
    const std::string_view comment = size_comment(command);
    const bool has_size = !comment.empty();
    if (tasks.commands.count > 1 && has_size == tasks.sizes.empty()) {
        throw UsageError(
            fmt::format("{}: either every command ends in `# size=NUMBER`, or none", place()));
    }
    if (!has_size) return;
    const std::string_view text = comment.substr(size_label.size());
    if (tasks.sizes.emplace_back(parse_number(text).value_or(0)) <= 0) {
        throw UsageError(
            fmt::format("{}: a size is a positive number, not '{}'", place(), printable(text)));
    }
}

// With the last source varying fastest. `index` counts from 0.
Combination combination(const std::vector<ArgumentTable>& sources, std::uint64_t index) {
    Combination values{std::vector<const ArgumentRow*>(sources.size()), index + 1};
    for (std::size_t source = sources.size(); source-- > 0;) {
        values.rows[source] = &sources[source].rows[index % sources[source].rows.size()];
        index /= sources[source].rows.size();
    }
    return values;
}

double memory_for_process() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return std::min(static_cast<double>(limit.rlim_cur),
                    static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize());
}

// Of all commands together, from a sample of them.
double estimate_text_size(const Replacements& replacements,
                          const std::vector<ArgumentTable>& sources, std::uint64_t count) {
    const std::uint64_t samples = std::min<std::uint64_t>(count, 1009);
    std::size_t sampled = 0;
    for (std::uint64_t sample = 0; sample < samples; ++sample) {
        const std::uint64_t index = sample * count / samples;
        sampled += replacements.fill(combination(sources, index)).size();
    }
    return static_cast<double>(sampled) / static_cast<double>(samples) * static_cast<double>(count);
}

// A few short lists can multiply to more than memory holds.
void check_memory(double text_size, std::uint64_t count) {
    constexpr double copies = 2;  // the supervisor's and the master's
    constexpr double bytes_beside_text = 32;
    const double needed = copies * text_size + bytes_beside_text * static_cast<double>(count);
    if (needed <= memory_for_process()) return;
    throw UsageError(fmt::format(
        "the arguments make {} commands, which need {:.1f} GB of memory, and there are {:.1f}; "
        "split them over several runs",
        count, needed / 1e9, memory_for_process() / 1e9));
}

// Its messages name the row of the first table that is a file.
void note_origin(Origins& origins, const std::vector<ArgumentTable>& sources,
                 const Combination& values) {
    const auto table =
        std::ranges::find_if(sources, [](const ArgumentTable& one) { return !one.file.empty(); });
    if (table == sources.end()) return;
    const ArgumentRow* const row = values.rows[static_cast<std::size_t>(table - sources.begin())];
    if (origins.lines.empty()) origins.source = table->file;
    origins.lines.push_back(table->lines[static_cast<std::size_t>(row - table->rows.data())]);
}

TaskList expand(const std::string& command, const std::vector<ArgumentTable>& sources,
                const Attributes& attributes, bool keeps_cells) {
    std::uint64_t count = 1;
    for (const ArgumentTable& source : sources)
        count = std::min(count * source.rows.size(), most_commands + 1);
    if (count > most_commands) {
        throw UsageError(fmt::format("the arguments make more than {} commands", most_commands));
    }
    TaskList tasks;
    if (count == 0) return tasks;
    const Replacements replacements(command, sources, attributes);
    const Columns columns(sources);
    const AttributeReplacements of_attributes(attributes, columns);
    const bool has_attributes = keeps_cells || !attributes.text().empty();
    const double text_size = estimate_text_size(replacements, sources, count);
    check_memory(text_size, count);
    // With room for the estimate's error, because a block that grows is copied.
    tasks.commands.block.reserve(static_cast<std::size_t>(1.05 * text_size) +
                                 count * PackedTexts::overhead);
    for (std::uint64_t task = 0; task < count; ++task) {
        const auto place = [&] { return tasks.origins.place_of(task); };
        const Combination values = combination(sources, task);
        const std::string filled = replacements.fill(values);
        std::string text;
        if (has_attributes) {
            note_origin(tasks.origins, sources, values);
            Attributes own = of_attributes.fill(values);
            if (keeps_cells) own.row = columns.cells_of(values);
            text = checked_text(own, attributes, place);
        }
        check_command(filled, place);
        tasks.add(filled, text);
        take_size(tasks, filled, place);
    }
    return tasks;
}

constexpr std::string_view how_to_give_arguments =
    "for a command with arguments, write COMMAND ::: ARG..., or COMMAND :::: - to read them from "
    "standard input";

// GNU parallel takes the word for a command, and reads its arguments from standard input.
void check_is_task_file(const std::string& word) {
    std::error_code absent;
    const bool exists = word == "-" || std::filesystem::exists(word, absent);
    if (!exists && (word.find_first_of(" {") != std::string::npos ||
                    !find_program(word, current_environment()).empty())) {
        throw UsageError(
            fmt::format("there is no task file '{}'; {}", printable(word), how_to_give_arguments));
    }
    if (exists && access(word.c_str(), X_OK) == 0 &&
        std::filesystem::is_fifo("/dev/stdin", absent) && bytes_waiting(STDIN_FILENO) > 0) {
        say(fmt::format("warning: {} is read as a task file, and standard input is not; {}",
                        printable(word), how_to_give_arguments));
    }
}

TaskList read_task_file(const std::vector<std::string>& words, const InputOptions& input) {
    const TableFormat& format = input.format;
    if (words.empty())
        throw UsageError("name a task file, or - for standard input, or give COMMAND ::: ARG...");
    if (words.size() > 1) {
        throw UsageError(fmt::format("'{}' follows the task file '{}'; {}", printable(words[1]),
                                     printable(words[0]), how_to_give_arguments));
    }
    if (format.header || format.colsep)
        throw UsageError("--colsep and --header go with COMMAND :::: FILE, not with a task file");
    check_is_task_file(words[0]);
    return parse_task_file(read_input_file(words[0], format), input.attributes);
}

TaskList read_command_with_sources(const std::vector<std::string>& words,
                                   const InputOptions& input) {
    const auto first_mark = std::find_if(words.begin(), words.end(), is_source_mark);
    if (first_mark == words.begin()) {
        throw UsageError(fmt::format(
            "a command must come before {0}; to run the values themselves, write eval {0}",
            words[0]));
    }
    const std::string line = join({words.begin(), first_mark}, " ");
    const auto place = [] { return std::string("the command"); };
    Attributes attributes = input.attributes;
    const std::string command(take_attributes(line, attributes, place));
    const std::vector<std::string> sources(first_mark, words.end());
    ForeignVariables().check(command, place);
    warn_of_odd_values(sources);
    std::vector<std::string> wanted = column_names_in(command);
    for (std::string& name : column_names_in(attributes.text())) {
        if (std::ranges::count(wanted, name) == 0) wanted.push_back(std::move(name));
    }
    return expand(command, read_sources(sources, input.format, wanted), attributes,
                  input.format.header || input.format.colsep);
}

}  // namespace

TaskList parse_task_file(TextFile&& file, const Attributes& attributes) {
    const bool in_lines = file.record_end == RecordEnd::line;
    const auto records = std::count(file.text.begin(), file.text.end(), in_lines ? '\n' : '\0');
    if (static_cast<std::uint64_t>(records) > most_commands)
        throw UsageError(fmt::format("{} has more than {} lines", file.name, most_commands));
    TaskList tasks{{file.name, {}}, {}};
    const std::size_t most = static_cast<std::size_t>(records) + 1;
    tasks.commands.block.reserve(file.text.size() + most * PackedTexts::overhead);
    tasks.origins.lines.reserve(most);
    AttributeReader reader(attributes);
    ForeignVariables variables;
    Lines lines(file);
    PageReleaser pages(file.text);
    while (const auto line = lines.next_with_content()) {
        pages.release_before(static_cast<std::size_t>(line->text.data() - file.text.data()));
        const auto place = [&] { return lines.place(line->number); };
        const std::string_view content = trim(line->text);
        lines.require_plain(*line);
        if (content.starts_with("#DISBATCH")) {
            throw UsageError(place() +
                             ": #DISBATCH directives are not supported, and skipping one would "
                             "change what runs");
        }
        // An entry that a NUL ends may go on below its comment.
        if (content.empty()) continue;
        if (in_lines && content.starts_with('#')) {
            reader.pass_comment(content, place);
            continue;
        }
        const auto [command, text] = reader.read(line->text, tasks.commands.count + 1, place);
        check_command(command, place);
        if (in_lines && ends_in_backslash(command)) {
            throw UsageError(place() +
                             ": the line ends in a backslash, but each line is a task of its own; "
                             "join the lines");
        }
        variables.check(trim(command), place);
        tasks.add(command, text);
        tasks.origins.lines.push_back(line->number);
        take_size(tasks, command, place);
    }
    return tasks;
}

std::string as_task_line(std::string_view command, const Attributes& attributes) {
    const std::string text = attributes.text();
    const std::string comment = text.empty() ? "" : " #: " + escape_controls(text);
    const bool keeps_comment =
        text.empty() || split_attributes(std::string(command) + comment).command == command;
    if (!ends_in_backslash(command) && !trim(command).starts_with('#') &&
        !has_controls(command, "\t") && keeps_comment)
        return std::string(command) + comment;
    // Quoting hides the placeholders and the size, so they stand outside the quotes.
    std::string line;
    std::string quoted(command);
    const auto take_out = [&](std::string_view placeholder, std::string_view setting,
                              std::string_view variable) {
        const ShellTemplate found(quoted, placeholder);
        if (found.has_placeholder()) line += setting;
        quoted = found.fill_with_variable(variable);
    };
    take_out(out_placeholder, "gruppetto_out={out}; ", "gruppetto_out");
    if (attributes.has(Key::after))
        take_out(in_placeholder, "gruppetto_in=({in}); ", "gruppetto_in[@]");
    if (attributes.has(Key::ranks))
        take_out(mpirun_placeholder, "gruppetto_mpirun=({mpirun}); ", "gruppetto_mpirun[@]");
    return fmt::format("{}eval {}{}{}", line, as_typed(quoted),
                       escape_controls(size_comment(command)), comment);
}

TaskList one_task(const std::vector<std::string>& words, const Attributes& attributes) {
    if (words.empty()) throw UsageError("name a command after --");
    std::vector<std::string> quoted;
    quoted.reserve(words.size());
    for (const std::string& word : words) quoted.push_back(quote_around_placeholders(word));
    const std::string line = words.size() == 1 ? words[0] : join(quoted, " ");
    const auto place = [] { return std::string("the command"); };
    const auto [command, text] = AttributeReader(attributes).read(line, 1, place);
    check_command(command, place);
    TaskList tasks;
    tasks.add(command, text);
    take_size(tasks, command, place);
    return tasks;
}

bool has_argument_sources(const std::vector<std::string>& words) {
    return std::any_of(words.begin(), words.end(), is_source_mark);
}

TaskList read_tasks(const std::vector<std::string>& words, const InputOptions& input) {
    try {
        return has_argument_sources(words) ? read_command_with_sources(words, input)
                                           : read_task_file(words, input);
    } catch (const NulInLines& error) {
        throw UsageError(fmt::format("{}; if NUL bytes end its entries, add -0", error.what()));
    } catch (const std::bad_alloc&) {
        throw UsageError("the tasks do not fit in memory; split them over several runs");
    }
}

}  // namespace gruppetto
