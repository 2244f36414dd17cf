#include "held_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "attribute_options.hpp"
#include "base/hints.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "master/jobs/moved_project.hpp"
#include "table_options.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

std::string option_in(const std::string& word) {
    return std::string(split_once(word, '=').first);
}

// Reads a list's tasks in order.
class ListReader {
public:
    struct Task {
        std::string_view command;
        std::string_view attributes;
        std::uint64_t line = 0;
        double size = unknown;

        std::string name() const { return Attributes(attributes)[Key::name]; }
    };

    explicit ListReader(const TaskList& list)
        : list_(list), commands_(list.commands.block), attributes_(list.attributes.block) {}

    std::optional<Task> next() {
        if (commands_.empty()) return std::nullopt;
        const std::vector<std::uint64_t>& lines = list_.origins.lines;
        Task task{
            detail::ItemFormat{}.take(commands_), {}, lines.empty() ? index_ + 1 : lines[index_]};
        if (!attributes_.empty()) task.attributes = detail::ItemFormat{}.take(attributes_);
        if (!list_.sizes.empty()) task.size = list_.sizes[index_];
        ++index_;
        return task;
    }

private:
    const TaskList& list_;
    std::string_view commands_;
    std::string_view attributes_;
    std::size_t index_ = 0;
};

void append(TaskList& list, const ListReader::Task& task) {
    if (!std::isnan(task.size) || !list.sizes.empty()) {
        list.sizes.resize(list.commands.count, unknown);
        list.sizes.push_back(task.size);
    }
    list.add(task.command, task.attributes);
    list.origins.lines.push_back(task.line);
}

}  // namespace

bool names_run(const Arguments& words) {
    std::error_code absent;
    if (words.size() != 1 || !fs::is_directory(words[0], absent)) return false;
    const RunFolder folder(words[0]);
    if (fs::exists(folder.journal(), absent)) return true;
    if (!fs::exists(folder.batch_script(), absent)) return false;
    throw UsageError(fmt::format(
        "the job of {} has not begun the run; if it has ended, `sbatch {}` queues it again",
        printable(words[0], 4096), path_as_typed(folder.batch_script().string())));
}

std::unique_ptr<StoredRun> open_if_begun(const RunFolder& folder) {
    std::error_code absent;
    if (fs::file_size(folder.journal(), absent) == 0 || absent) return nullptr;
    return std::make_unique<StoredRun>(folder);
}

void require_commands(const History& history, const RunFolder& folder) {
    if (history.sessions().empty() || !history.sessions().back().kernels) return;
    throw UsageError(
        fmt::format("{} is the run of a linked program, which only that program can go on with",
                    printable(folder.path().string(), 4096)));
}

TaskNumber task_meant_by(std::string_view word, const StoredRun& run,
                         const Declarations& declared) {
    if (const TaskNumber task = declared.find(word); task != 0) return task;
    throw UsageError(fmt::format("{} has no task '{}'; it has {}",
                                 printable(run.folder().path().string()), printable(word),
                                 counted(run.history().last_task(), "task")));
}

TaskList held_tasks(const History& history, Held which) {
    TaskList list;
    if (which == Held::added && !history.has_declarations()) return list;
    const Declarations declared(history);
    for (const TaskRange range : declared.held()) {
        for (TaskNumber task = range.first; task < range.end(); ++task) {
            if (which == Held::added && !declared.attributes_of(task).has(Key::added_from))
                continue;
            const std::string_view command = history.group_of(task)->name;
            append(list, {command, declared.text_of(task), Origins::of_run + task,
                          size_in_comment(command)});
        }
    }
    return list;
}

TaskList merged(const TaskList& list, const TaskList& more, bool takes_place) {
    std::unordered_map<std::string, ListReader::Task> named;  // of `more`
    std::vector<ListReader::Task> rest;
    for (ListReader reader(more); const auto task = reader.next();) {
        rest.push_back(*task);
        if (std::string name = task->name(); !name.empty()) named.emplace(std::move(name), *task);
    }
    TaskList both{{list.origins.source.empty() ? more.origins.source : list.origins.source, {}},
                  {}};
    std::set<const char*> placed;  // by where the command lies
    for (ListReader reader(list); const auto task = reader.next();) {
        const auto namesake = named.empty() ? named.end() : named.find(task->name());
        if (namesake != named.end()) placed.insert(namesake->second.command.data());
        append(both, namesake != named.end() && takes_place ? namesake->second : *task);
    }
    for (const ListReader::Task& task : rest) {
        if (!placed.contains(task.command.data())) append(both, task);
    }
    return both;
}

fs::path last_workdir(const History& history, const RunFolder& folder) {
    std::optional<WorkFolder> last;
    history.replay_only<WorkFolder>([&](const WorkFolder& place) { last = place; });
    return last ? workdir_now(*last, fs::weakly_canonical(folder.path())) : fs::current_path();
}

std::string flags_to_remember(const std::vector<Arguments>& given) {
    constexpr std::array of_one_start{"--out",     "--resume",  "--overwrite",
                                      "--requeue", "--workdir", "--dry-run",
                                      "--inject",  "--serial",  "--history"};
    const bool works_here =
        std::ranges::none_of(given, [](const Arguments& use) { return use[0] == "--workdir"; });
    Arguments words;
    for (Arguments use : given) {
        if (sets_attribute(use) || is_table_option(use[0]) ||
            std::ranges::count(of_one_start, option_in(use[0])) > 0)
            continue;
        if (use[0] == "--joblog" && !works_here) use[1] = fs::absolute(use[1]);
        words.push_back(double_quote(join(use, "=")));
    }
    return join(words, " ");
}

Arguments arguments_to_go_on(const std::string& run, const std::vector<Arguments>& given) {
    const RunFolder folder(run);
    const StoredRun stored(folder);
    const History& history = stored.history();
    require_commands(history, folder);
    std::set<std::string> names;
    for (const Arguments& use : given) {
        std::error_code absent;
        if (use[0] == "--overwrite" || is_table_option(use[0]) ||
            (use[0] == "--out" && !fs::equivalent(use[1], run, absent))) {
            throw UsageError(fmt::format("{} does not go with {}, which is a run to go on with",
                                         use[0], printable(run, 4096)));
        }
        names.insert(option_in(use[0]));
    }
    Arguments arguments =
        shell_words(history.sessions().empty() ? "" : history.sessions().back().options);
    arguments.insert(arguments.end(), {"--resume", "--out=" + run});
    if (const fs::path workdir = last_workdir(history, folder); workdir != fs::current_path()) {
        for (std::string& word : arguments) {
            if (option_in(word) == "--joblog")
                word = "--joblog=" + (workdir / split_once(word, '=').second).string();
        }
        arguments.push_back("--workdir=" + workdir.string());
    }
    std::erase_if(arguments,
                  [&](const std::string& word) { return names.contains(option_in(word)); });
    return arguments;
}

}  // namespace gruppetto
