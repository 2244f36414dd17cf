#include "attribute_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "launch/options.hpp"
#include "table_options.hpp"

namespace gruppetto {
namespace {

struct AttributeFlag {
    std::string_view flag;
    Key key;
    const char* value;
    const char* help;
    bool is_run_option = false;
};

constexpr std::array attribute_flags{
    AttributeFlag{"--name", Key::name, "NAME", "What to call each task, such as 'align-{sample}'"},
    AttributeFlag{"--step", Key::step, "NAME", "Tasks that are alike (default: by their program)"},
    AttributeFlag{"--size", Key::size, "N", "A task's work, in any unit within its step"},
    AttributeFlag{"--time-per-task", Key::time, "T", "How long a task should take; not a timeout"},
    AttributeFlag{"--mem-per-task", Key::mem, "SIZE[..SIZE]",
                  "End a task over SIZE, such as 8G; with a range, double it"},
    AttributeFlag{"--ranks-per-task", Key::ranks, "N",
                  "A task is an MPI program, and {mpirun} its launcher"},
    AttributeFlag{"--after", Key::after, "NAME[,NAME]",
                  "Start after these names or globs, whose folders are {in}"},
    AttributeFlag{"--publish", Key::publish, "PATH",
                  "Where a task's {out} folder appears once it has succeeded"},
    AttributeFlag{"--restart-files", Key::restart, "GLOB",
                  "The program's own restart files in {out}"},
    AttributeFlag{"--priority", Key::priority, "N", "Higher goes first (default 0)"},
    AttributeFlag{"--cpus-per-task", Key::cpus, "N", "CPUs for each rank of a task", true},
    AttributeFlag{"--gpus-per-task", Key::gpus, "N", "GPUs for each rank; 0.5 shares one", true},
    AttributeFlag{"--retries", Key::retries, "N", "Further attempts for a task that fails", true},
    AttributeFlag{"--timeout", Key::timeout, "T", "Fail an attempt after T", true}};

// A run's option can be neither different for each task, nor a share of a GPU.
bool needs_attribute(const AttributeFlag& flag, std::string_view value) {
    return !flag.is_run_option || value.find('{') != std::string_view::npos ||
           (flag.key == Key::gpus && value.find('.') != std::string_view::npos);
}

void set_attribute(const AttributeFlag& flag, const std::string& value,
                   Attributes& attributes) try {
    if (value.empty()) throw UsageError("it has no value");
    attributes[flag.key] = value;
    if (value.find('{') != std::string::npos) return;
    Attributes alone;
    alone[flag.key] = value;
    alone.check();
} catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", flag.flag, error.what()));
}

void add_flag(CommandLine& line, const AttributeFlag& flag, Attributes& attributes) {
    line.option(
        std::string(flag.flag), flag.value,
        [&](const std::string& value) { set_attribute(flag, value, attributes); }, flag.help);
}

}  // namespace

void add_command_options(CommandLine& line, CommandOptions& options) {
    Attributes& attributes = options.input.attributes;
    for (const AttributeFlag& flag : attribute_flags) {
        if (!flag.is_run_option) {
            add_flag(line, flag, attributes);
            continue;
        }
        line.divert(std::string(flag.flag), [&](const std::string& value) {
            if (needs_attribute(flag, value)) set_attribute(flag, value, attributes);
            return needs_attribute(flag, value);
        });
    }
    line.flag("--open", options.is_open,
              "Wait for `gruppetto add`, until `gruppetto close`; needs no tasks");
    line.option("--idle-timeout", "T", duration_into(options.idle_timeout, "--idle-timeout"),
                "End an open run after T with nothing to do (default 10m; 0 is never)");
    line.option("--grace", "T", duration_into(options.grace, "--grace"),
                "From SIGTERM to SIGKILL, for a task with restart files (default 30s)");
    line.option(
        "--node-mem", "SIZE",
        [&](const std::string& text) {
            const auto bytes = parse_memory(text);
            if (!bytes)
                throw UsageError(
                    fmt::format("--node-mem takes a size such as 64G, not '{}'", printable(text)));
            options.node_memory = *bytes;
        },
        "The memory that each node offers (default: what it may use)");
    add_table_options(line, options.input.format);
}

void add_input_options(CommandLine& line, InputOptions& input) {
    for (const AttributeFlag& flag : attribute_flags) add_flag(line, flag, input.attributes);
    line.flag_with_value(
        "--idempotent",
        [&](const std::string& value) { input.attributes[Key::idempotent] = value; },
        "Promise that two attempts of a task may run at once");
    add_table_options(line, input.format);
}

bool sets_attribute(const Arguments& use) {
    const auto* const flag = std::ranges::find(attribute_flags, use[0], &AttributeFlag::flag);
    return flag != attribute_flags.end() && needs_attribute(*flag, use.back());
}

bool is_for_commands_only(const Arguments& use) {
    return sets_attribute(use) || is_table_option(use[0]) || use[0] == "--grace" ||
           use[0] == "--node-mem" || use[0].starts_with("--open") || use[0] == "--idle-timeout";
}

}  // namespace gruppetto
