#include "launch/mpirun.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/shell.hpp"
#include "probes/host.hpp"

namespace gruppetto {

Launch plan_mpirun(int workers, const Arguments& arguments, Environment environment) {
    const auto prefer = [&](std::string_view name, std::string_view value) {
        if (!value_in(environment, name)) set_in(environment, name, value);
    };
    set_in(environment, "OMPI_MCA_orte_enable_recovery", "1");
    if (geteuid() == 0) {
        set_in(environment, "OMPI_ALLOW_RUN_AS_ROOT", "1");
        set_in(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    }
    // One host needs no network, and probing for one takes longer than the rest of the start.
    prefer("OMPI_MCA_pml", "ob1");
    prefer("OMPI_MCA_btl", "self,vader");
    // mpirun insists on finding ssh even when it has no other host to reach.
    prefer("OMPI_MCA_plm", "isolated");

    // Through the environment, because mpirun would act on a `:` or `--mca` among the arguments.
    std::string program =
        "exec " + shell_quote(std::filesystem::read_symlink("/proc/self/exe").string());
    for (const std::string& argument : arguments) program += " " + shell_quote(argument);
    set_in(environment, "GRUPPETTO_PROGRAM", program);

    const unsigned ranks = 1 + (workers > 0 ? static_cast<unsigned>(workers) : allowed_cpus());
    return {{GRUPPETTO_MPIRUN, "-n", std::to_string(ranks), "--oversubscribe", "--bind-to", "none",
             "--stdin", "none", "bash", "--norc", "-p", "-c", "eval \"$GRUPPETTO_PROGRAM\""},
            std::move(environment)};
}

}  // namespace gruppetto
