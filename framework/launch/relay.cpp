#include "launch/relay.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"
#include "launch/slurm_step.hpp"
#include "probes/node_environment.hpp"

namespace gruppetto {

LaunchRequest request_for(const Options& options, const Arguments& arguments, Bytes input) {
    return {options.workers,
            options.cpus_per_task,
            options.gpus_per_task,
            arguments,
            {current_environment(), std::move(input)},
            options.overwrite,
            options.transport,
            options.interface,
            options.out,
            options.walltime};
}

std::optional<Relayed> take_relayed_request() {
    if (std::getenv(relay_variable) == nullptr) return std::nullopt;
    Fd signals(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    const auto message = receive_message(signals.get());
    if (!message) throw std::runtime_error("the process that started this one has ended");
    auto request = decode<LaunchRequest>(*message);
    Environment& environment = request.start_data.environment;
    environment = on_this_node(environment, current_environment());
    return Relayed{std::move(request), std::move(signals)};
}

int relay(const LaunchRequest& request, const Allocation& allocation, const Fd& signals) {
    Environment environment = request.start_data.environment;
    set_in(environment, relay_variable, "1");
    prepare_step(environment);
    if (const auto job = JobStatus::try_to_ask(allocation.job)) request_all_gpus(environment, *job);
    const std::string program = std::filesystem::read_symlink("/proc/self/exe");
    if (const auto trouble = container_trouble(program, environment)) say("warning: " + *trouble);
    Arguments command{"srun",
                      "--nodes=1",
                      "--ntasks=1",
                      "--relative=0",
                      "--cpus-per-task=" + std::to_string(allocation.cpus[0]),
                      "--cpu-bind=none",
                      "--overlap",
                      "--no-kill",
                      "--mpi=none",
                      "--export=ALL",
                      "--quiet",
                      program};
    command.insert(command.end(), request.arguments.begin(), request.arguments.end());

    auto [ours, theirs] = make_socket_pair();
    const pid_t srun =
        start_apart(command, environment, theirs.get(), STDOUT_FILENO, STDERR_FILENO);
    theirs = {};
    send_message(ours.get(), encode(request));
    int status = 0;
    while (waitpid(srun, &status, WNOHANG) == 0) {
        signalfd_siginfo received{};
        if (!readable(signals.get(), never) || read(signals.get(), &received, sizeof received) <= 0)
            continue;
        if (received.ssi_signo != SIGCHLD)
            send_message(ours.get(), encode(static_cast<std::int32_t>(received.ssi_signo)));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : exit_code::internal;
}

}  // namespace gruppetto
