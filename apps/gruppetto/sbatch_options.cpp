#include "sbatch_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "habits.hpp"
#include "job_size.hpp"
#include "launch/launcher.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {
namespace {

// In a file name, Slurm expands % unless the name holds a backslash.
std::string as_slurm_file_name(std::string_view path) {
    const char special = path.find('\\') != std::string_view::npos ? '\\' : '%';
    std::string name;
    for (const char letter : path) name.append(letter == special ? 2 : 1, letter);
    return name;
}

}  // namespace

void check_sbatch_options(const Arguments& users, const Environment& environment) {
    const bool by_variable = value_in(environment, "SBATCH_ARRAY_INX").has_value();
    if (by_variable || has_option(users, {"-a", "--ar"})) {
        throw UsageError(fmt::format(
            "{} makes a job array, whose elements would all share one run; leave it out, and make "
            "the indices arguments, as in `./simulate {{}} ::: $(seq 100)`",
            by_variable ? "SBATCH_ARRAY_INX" : "--sbatch=--array"));
    }
    if (has_option(users, {"--wr"}))
        throw UsageError("--sbatch=--wrap would replace the job's script; leave it out");
    if (has_option(users, {"-Q", "--qu"}))
        throw UsageError("--sbatch=--quiet would hide the job's id; leave it out");
}

std::optional<std::string> advice_on_sbatch_option(std::string_view word, std::string_view next) {
    // The last name of each is the long one.
    const auto options = split(
        "-N --nodes,-t --time,-p --partition,-A --account,-J --job-name,-w --nodelist,-G --gpus,"
        "--ntasks,--ntasks-per-node,--mem,--mem-per-cpu,--gres,--qos,--constraint,--reservation",
        ',');
    if (word == "--exclusive") return "--exclusive is sbatch's; write --sbatch=--exclusive";
    const auto [name, value] = split_option(word, next);
    for (const std::string_view option : options) {
        const auto names = split(option, ' ');
        if (std::find(names.begin(), names.end(), name) == names.end()) continue;
        return fmt::format("{} is sbatch's; write --sbatch={}={}", name, names.back(),
                           as_typed(value));
    }
    return std::nullopt;
}

Arguments sbatch_options(const Options& options, const TaskTable* table, const Arguments& users) {
    Arguments all{"--no-kill", "--requeue", "--open-mode=append",
                  "--output=" + as_slurm_file_name(RunFolder(options.out).batch_log().string())};
    // From 24.11 a site may have one task that runs out of memory end its whole step. Older
    // versions refuse the option.
    if (ask_program({"sbatch", "--help"}).out.find("--oom-kill-step") != std::string::npos)
        all.emplace_back("--oom-kill-step=0");
    const Arguments sizes = size_options(options, table, users);
    all.insert(all.end(), sizes.begin(), sizes.end());
    all.insert(all.end(), users.begin(), users.end());
    return all;
}

Environment sbatch_environment(Environment environment) {
    // No option of sbatch can override these two.
    for (const std::string_view name : {"SBATCH_ERROR", "SBATCH_WAIT"})
        erase_from(environment, name);
    if (!value_in(environment, "SLURM_JOB_ID")) return environment;
    // Slurm sets these only where they apply, so the new job would keep the old one's.
    erase_by_prefix(environment,
                    {"SLURM_JOB", "SLURM_ARRAY_", "SLURM_RESTART_COUNT", "SLURM_CPUS_",
                     "SLURM_GPUS", "SLURM_TRES_", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_MEM_PER_",
                     "SLURM_HET_SIZE", "SLURM_PACK_SIZE", "SLURM_PTY_"});
    return without_rank_identity(std::move(environment));
}

}  // namespace gruppetto
