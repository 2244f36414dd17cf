#include "held_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "attribute_options.hpp"
#include "base/hints.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "master/jobs/amendment.hpp"
#include "master/jobs/moved_project.hpp"
#include "table_options.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

std::string option_in(const std::string& word) {
    return std::string(split_once(word, '=').first);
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

TaskNumber task_meant_by(std::string_view word, const RunFolder& folder, const History& history,
                         const Declarations& declared) {
    if (const TaskNumber task = declared.find(word); task != 0) return task;
    refuse_unknown_task(word, folder, history.last_task());
}

fs::path last_workdir(const History& history, const RunFolder& folder) {
    std::optional<WorkFolder> last;
    history.replay_only<WorkFolder>([&](const WorkFolder& place) { last = place; });
    return last ? workdir_now(*last, fs::weakly_canonical(folder.path())) : fs::current_path();
}

std::string flags_to_remember(const std::vector<Arguments>& given) {
    constexpr std::array of_one_start{"--out",     "--resume",  "--overwrite", "--requeue",
                                      "--workdir", "--dry-run", "--inject",    "--serial",
                                      "--history", "--open"};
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
    require_commands(history.has_kernels(), folder);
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
