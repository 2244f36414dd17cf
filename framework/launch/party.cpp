#include "launch/party.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/file.hpp"

namespace gruppetto {

Party::Party(Launch plan, Arguments program, Environment environment, NodeOrders orders)
    : plan_(std::move(plan)),
      program_(std::move(program)),
      environment_(std::move(environment)),
      orders_(std::move(orders)) {
    orders_.workers = plan_.workers;
}

void Party::start(const std::string& run_folder, int errors) {
    has_started_ = true;
    orders_.run_folder = run_folder;
    const Fd nothing = open_file("/dev/null", O_RDONLY);
    give_orders(environment_, orders_);
    const std::size_t here = orders_.first_is_by_srun ? 0 : 1;
    if (here > 0) first_ = start_apart(program_, environment_, nothing.get(), errors, errors);
    if (orders_.near_link >= 0) close(std::exchange(orders_.near_link, -1));
    const std::size_t others = plan_.workers.size() - here;
    if (others == 0) return;

    orders_.by_srun = true;
    give_orders(plan_.environment, orders_);
    set_in(plan_.environment, "SLURM_CPU_BIND", "none");
    // The step has to outlive a node that fails or leaves, whatever the site's defaults.
    Arguments command{"srun",
                      fmt::format("--nodes={}", others),
                      fmt::format("--ntasks={}", others),
                      "--ntasks-per-node=1",
                      fmt::format("--relative={}", here),
                      "--no-kill",
                      "--kill-on-bad-exit=0",
                      "--wait=0",
                      "--mpi=none",
                      "--input=none",
                      "--export=ALL",
                      "--quiet"};
    command.insert(command.end(), program_.begin(), program_.end());
    srun_ = start_apart(command, plan_.environment, nothing.get(), errors, errors);
}

void Party::note_end(pid_t child, int status) {
    if (child == srun_) srun_ = 0;
    if (child != first_) return;
    first_ = 0;
    if (WIFEXITED(status)) exit_code_ = WEXITSTATUS(status);
}

void Party::signal(int number) const {
    if (first_ != 0) {
        kill(first_, number);
    } else if (number != SIGUSR1) {
        cancel();
    }
}

void Party::kill_first() const {
    if (first_ != 0) kill(-first_, SIGKILL);
}

void Party::cancel() const {
    if (srun_ != 0) kill(srun_, SIGTERM);
}

}  // namespace gruppetto
