#include "trial_run.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "launch/command_line.hpp"

namespace gruppetto {
namespace {

std::string make_trial_folder(const std::filesystem::path& out) {
    std::filesystem::path place = std::filesystem::absolute(out.empty() ? "gruppetto-runs" : out);
    // Make the folder beside the run's and not inside it, because only a run's master may change
    // that.
    if (!out.empty()) place = (place / "").lexically_normal().parent_path().parent_path();
    while (!std::filesystem::exists(place)) place = place.parent_path();
    std::string folder = place / ".gruppetto-doctor-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
        throw UsageError(fmt::format("cannot write to {}: {}", printable(place.string(), 4096),
                                     errno_text(errno)));
    }
    return folder;
}

}  // namespace

TrialRun try_a_run(const Plan& plan) {
    const Options& options = plan.options;
    const std::string folder = make_trial_folder(options.out);
    Arguments command{std::filesystem::read_symlink("/proc/self/exe"), "run", "--out=" + folder,
                      "--workdir=" + options.workdir.string(),
                      fmt::format("--gpus-per-task={}", options.gpus_per_task)};
    // Outside a job this may be a login node, so use only one worker there.
    const int workers = options.workers == 0 && !plan.allocation ? 1 : options.workers;
    if (workers > 0) command.push_back(fmt::format("--workers={}", workers));
    if (options.cpus_per_task > 0)
        command.push_back(fmt::format("--cpus-per-task={}", options.cpus_per_task));
    if (!options.exclude.empty()) command.push_back("--exclude=" + join(options.exclude, ","));
    command.push_back("--transport=" + options.transport);
    if (!options.interface.empty()) command.push_back("--interface=" + options.interface);
    if (options.serial) command.emplace_back("--serial");
    command.insert(command.end(), {"true", ":::", "trial"});

    constexpr Seconds patience = 120;
    const ProgramAnswer answer = ask_program(command, patience, plan.environment);
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    return {answer.succeeded, answer.err};
}

}  // namespace gruppetto
