#include "habits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <filesystem>

#include "base/bash_syntax.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/program.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

struct ParallelOption {
    std::string_view names;   // separated by blanks
    std::string_view advice;  // VALUE stands for the option's value
};

constexpr std::string_view jobs_option = "-j --jobs -P --max-procs";
constexpr std::string_view grouping_option = "-N --max-args --max-replace-args -L -l --max-lines";
constexpr std::array<ParallelOption, 32> parallel_options{{
    {jobs_option, "write -n VALUE"},
    {"-C --col-sep", "write --colsep VALUE"},
    {"--csv", "write --colsep , which reads quoted cells"},
    {"--skip-first-line", "write --header"},
    {"-a --arg-file", "write :::: VALUE after the command"},
    {"--link --xapply", "write :::+ or ::::+ for each source after the first"},
    {"-d --delimiter", "turn the delimiters into NUL bytes with `tr VALUE '\\0'`, and write -0"},
    {"-I -i --replace", "leave it out, and write {} where the value goes"},
    {"--dryrun --dry --dr", "write --dry-run"},
    {"--keeporder --keep", "write -k"},
    {"--jl", "write --joblog VALUE"},
    {"--wd --work-dir", "write --workdir VALUE"},
    {"--halt --halt-on-error", "write --fail-fast to stop at the first failure"},
    {"--resume-failed --retry-failed", "write --out RUN --resume, which repeats failed tasks"},
    {"--results --res --files", "write --out RUN; `gruppetto output RUN TASK` prints an output"},
    {"--tmpdir --tempdir", "leave it out; output is kept in the folder that --out names"},
    {"--bar --eta --progress", "leave it out, as progress is shown anyway"},
    {"--will-cite --no-notice --gnu --plain -g --group -r --no-run-if-empty --env --compress",
     "leave it out, as it is not needed here"},
    {"-u --ungroup --lb --line-buffer --linebuffer",
     "leave it out to get each task's output whole, or write --serial to see it live"},
    {"--tag --tagstring --tag-string",
     R"(label the lines in the command, as in 'COMMAND {} | while IFS= read -r line; do )"
     R"(printf "%s\t%s\n" {} "$line"; done')"},
    {"-v -t --verbose", "write --dry-run to see the commands, or --joblog FILE to log them"},
    {"-q --quote", "leave it out, and put the whole command in quotes, as you would type it"},
    {grouping_option,
     "put each task's values on a line of a file, and write --colsep ' ' COMMAND :::: FILE"},
    {"-X -m --xargs -s --max-chars", "leave it out to get a task for each value"},
    {"--pipe --pipepart --pipe-part --block --block-size --round-robin --cat --fifo",
     "cut the input into files with split(1), and write 'COMMAND < {}' ::: FILE..."},
    {"-S --sshlogin --slf --sshloginfile --onall --nonall --trc --transfer --return",
     "start under mpirun with the hosts' names, or use `gruppetto submit`"},
    {"--delay", "leave it out; a command may begin with sleep"},
    {"--nice", "leave it out, and begin the command with nice -n VALUE"},
    {"--load --memfree --noswap --memsuspend", "write -n with as many workers as fit"},
    {"--shuf", "order the values with shuf(1), and write :::: - to read them from a pipe"},
    {"--trim", "leave it out; --colsep '\\t' trims each value"},
    {"--plus --rpl --er --bnr --dnr --bner",
     "leave it out, and edit the value in the command, as in 'v={}; echo \"${v%%.*}\"'"},
}};

struct ForeignVariable {
    const char* name;
    std::string_view owner;
    std::string_view ours;
    bool may_be_set_later = false;
};

constexpr std::array<ForeignVariable, 9> foreign_variables{{
    {"PARALLEL_SEQ", "GNU parallel", "$GRUPPETTO_TASK"},
    {"PARALLEL_JOBSLOT", "GNU parallel", "$GRUPPETTO_WORKER"},
    {"LAUNCHER_JID", "TACC's launcher", "$GRUPPETTO_TASK"},
    {"LAUNCHER_TSK_ID", "TACC's launcher", "$((GRUPPETTO_WORKER - 1))"},
    {"LAUNCHER_NJOBS", "TACC's launcher", "the number of tasks"},
    {"DISBATCH_TASKID", "disBatch", "$((GRUPPETTO_TASK - 1))"},
    {"DISBATCH_STREAM_INDEX", "disBatch", "$GRUPPETTO_TASK"},
    {"DISBATCH_REPEAT_INDEX", "disBatch", "$GRUPPETTO_TASK"},
    {"SLURM_ARRAY_TASK_ID", "a job array", "$GRUPPETTO_TASK", true},
}};

std::size_t find_name(std::string_view command, std::string_view name) {
    for (std::size_t at = command.find(name); at != std::string_view::npos;
         at = command.find(name, at + 1)) {
        const std::size_t end = at + name.size();
        if ((at == 0 || !is_name_letter(command[at - 1])) &&
            (end == command.size() || !is_name_letter(command[end])))
            return at;
    }
    return std::string_view::npos;
}

// Whether the task's own shell is sure to expand the variable between `before` and `after`, with no
// default. In single quotes, or after a backslash, it may be meant for a farm that the task starts;
// in a comment it is never expanded.
bool is_sure_use(std::string_view before, std::string_view after) {
    const bool plain = before.ends_with('$') || (before.ends_with("${") && after.starts_with('}'));
    return plain && before.find_first_of("'\\#") == std::string_view::npos;
}

}  // namespace

OptionUse split_option(std::string_view word, std::string_view next) {
    const bool is_long = word.starts_with("--");
    const std::string_view name = word.substr(0, is_long ? word.find('=') : 2);
    return {name, name == word ? next : word.substr(name.size() + (is_long ? 1 : 0))};
}

std::optional<std::string> advice_on_parallel_option(std::string_view word, std::string_view next) {
    const OptionUse use = split_option(word, next);
    const auto* option =
        std::find_if(parallel_options.begin(), parallel_options.end(), [&](const auto& each) {
            const auto names = split(each.names, ' ');
            return std::find(names.begin(), names.end(), use.name) != names.end();
        });
    if (option == parallel_options.end()) return std::nullopt;
    const std::string_view value = use.value;
    std::string advice(option->advice);
    if (option->names == jobs_option && parse_count(value).value_or(0) == 0)
        advice = "write -n with a number of workers, or leave it out for one a core";
    if (option->names == grouping_option && value == "0")
        advice = "to repeat a command without its value, write ': {}; COMMAND'";
    if (option->names == grouping_option && value == "1")
        advice = "leave it out, as each task gets one value";
    if (const auto hole = advice.find("VALUE"); hole != std::string::npos)
        advice.replace(hole, std::string_view("VALUE").size(), as_typed(value));
    return fmt::format("{} is GNU parallel's; {}", use.name, advice);
}

void warn_of_odd_values(const std::vector<std::string>& words) {
    constexpr std::array late_flags{"--resume", "--resume=force", "--overwrite", "--idempotent",
                                    "--dry-run"};
    if (std::find(late_flags.begin(), late_flags.end(), words.back()) != late_flags.end()) {
        say(fmt::format("warning: {} is taken for a value; options go before the command",
                        words.back()));
    }
    const auto lines = std::find_if(words.begin(), words.end(), [](const std::string& word) {
        return word.find('\n') != std::string::npos;
    });
    if (lines == words.end()) return;
    say(fmt::format(
        "warning: '{}' is one value; for a value a line, write :::: - and pipe the lines in",
        printable(*lines, 60)));
}

void check_program_value(std::string_view value) {
    const std::size_t blank = value.find_first_of(" \t");
    if (blank == std::string_view::npos) return;
    // A program's path may hold a blank.
    std::error_code absent;
    if (value.find('/') != std::string_view::npos &&
        (std::filesystem::exists(value, absent) ||
         find_program(std::string(value.substr(0, blank)), current_environment()).empty()))
        return;
    throw UsageError(fmt::format(
        "'{}' would be taken for one program's name, as values stay text; to run values as "
        "commands, begin the command with eval",
        printable(value, 60)));
}

void ForeignVariables::check(std::string_view command, const std::function<std::string()>& place) {
    if (command.find('$') == std::string_view::npos) return;
    for (const ForeignVariable& variable : foreign_variables) {
        const std::string_view name = variable.name;
        const std::size_t at = find_name(command, name);
        if (at == std::string_view::npos || std::getenv(variable.name) != nullptr) continue;
        const std::string_view after = command.substr(at + name.size());
        if (after.starts_with('=') && !command.substr(0, at).ends_with('$')) continue;
        const bool sure = !variable.may_be_set_later && is_sure_use(command.substr(0, at), after);
        if (!sure && !warned_.insert(name).second) continue;
        const std::string complaint =
            fmt::format("{}: ${} is set by {}, and not for each task here; write {}", place(), name,
                        variable.owner, variable.ours);
        if (sure) throw UsageError(complaint);
        say("warning: " + complaint);
    }
}

}  // namespace gruppetto
