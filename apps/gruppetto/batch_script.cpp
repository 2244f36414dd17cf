#include "batch_script.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "launch/options.hpp"

namespace gruppetto {
namespace {

std::string joined(Arguments words, std::string (*quote)(std::string_view)) {
    for (std::string& word : words) word = quote(word);
    return join(words, " ");
}

}  // namespace

std::string batch_script(const BatchJob& job) {
    std::string script = "#!/bin/bash\n#SBATCH --job-name=gruppetto\n";
    for (const std::string& directive : job.sbatch) {
        if (directive.find_first_of("\r\n") != std::string::npos) {
            throw UsageError(
                fmt::format("sbatch cannot take the line break in '{}'", printable(directive)));
        }
        script += fmt::format("#SBATCH {}\n", double_quote(directive));
    }
    script +=
        fmt::format("\ncd {} || exit 70\n", shell_quote(std::filesystem::current_path().string()));
    // Store the variable in the script: it was checked together with the flags, and under
    // --export=NONE the job would not inherit it.
    if (const char* flags = std::getenv("GRUPPETTO_OPTIONS")) {
        script += fmt::format("[[ -v GRUPPETTO_OPTIONS ]] || export GRUPPETTO_OPTIONS={}\n",
                              shell_quote(flags));
    }
    if (!job.campaign.empty())
        script += fmt::format("export {}={}\n", campaign_variable, job.campaign);
    const std::string words = joined(job.words, shell_quote);
    if (job.is_program) {
        return script + fmt::format("export GRUPPETTO_OPTIONS=\"$GRUPPETTO_OPTIONS \"{}\nexec {}\n",
                                    shell_quote(joined(job.flags, double_quote)), words);
    }
    return script +
           fmt::format("exec {} run {} -- {}\n",
                       shell_quote(std::filesystem::read_symlink("/proc/self/exe").string()),
                       joined(job.flags, shell_quote), words);
}

}  // namespace gruppetto
