#include "batch_script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "record/run_folder.hpp"

namespace gruppetto {
namespace {

std::string escaped(std::string_view text, std::string_view special, char escape) {
    std::string result;
    for (const char letter : text) {
        if (special.find(letter) != std::string_view::npos) result += escape;
        result += letter;
    }
    return result;
}

// Both sbatch and GRUPPETTO_OPTIONS read this as one word.
std::string in_double_quotes(std::string_view word) {
    const bool plain = !word.empty() && word.find_first_of(" \t\r\n\"'\\#") == std::string::npos;
    return plain ? std::string(word) : '"' + escaped(word, "\"\\", '\\') + '"';
}

bool sets_size(const std::string& argument) {
    constexpr std::array sizes{"-N",       "-n",     "-c",     "-w",     "-G",         "--node",
                               "--ntasks", "--cpus", "--gpus", "--gres", "--exclusive"};
    return std::any_of(sizes.begin(), sizes.end(),
                       [&](const char* size) { return argument.starts_with(size); });
}

Arguments directives(const BatchJob& job) {
    const Options& options = job.options;
    // In a file name, Slurm expands % unless the name holds a backslash.
    const std::string log = RunFolder(options.out).batch_log();
    const bool has_backslash = log.find('\\') != std::string::npos;
    Arguments all{
        "--job-name=gruppetto", "--no-kill", "--requeue", "--open-mode=append",
        "--output=" + (has_backslash ? escaped(log, "\\", '\\') : escaped(log, "%", '%'))};
    if (std::none_of(job.sbatch.begin(), job.sbatch.end(), sets_size)) {
        for (const auto& [name, count] : {std::pair("ntasks", std::max(options.workers, 1)),
                                          {"cpus-per-task", options.cpus_per_task},
                                          {"gpus-per-task", options.gpus_per_task}}) {
            if (count > 0) all.push_back(fmt::format("--{}={}", name, count));
        }
    }
    all.insert(all.end(), job.sbatch.begin(), job.sbatch.end());
    return all;
}

std::string joined(Arguments words, std::string (*quote)(std::string_view)) {
    for (std::string& word : words) word = quote(word);
    return join(words, " ");
}

}  // namespace

std::string batch_script(const BatchJob& job) {
    std::string script = "#!/bin/bash\n";
    for (const std::string& directive : directives(job)) {
        if (directive.find_first_of("\r\n") != std::string::npos) {
            throw UsageError(
                fmt::format("sbatch cannot take the line break in '{}'", printable(directive)));
        }
        script += fmt::format("#SBATCH {}\n", in_double_quotes(directive));
    }
    script +=
        fmt::format("\ncd {} || exit 70\n", shell_quote(std::filesystem::current_path().string()));
    const std::string words = joined(job.words, shell_quote);
    if (job.is_program) {
        return script + fmt::format("export GRUPPETTO_OPTIONS=\"$GRUPPETTO_OPTIONS \"{}\nexec {}\n",
                                    shell_quote(joined(job.flags, in_double_quotes)), words);
    }
    return script +
           fmt::format("exec {} run {} -- {}\n",
                       shell_quote(std::filesystem::read_symlink("/proc/self/exe").string()),
                       joined(job.flags, shell_quote), words);
}

}  // namespace gruppetto
