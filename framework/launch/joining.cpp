#include "launch/joining.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/awake_clock.hpp"
#include "base/program.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"
#include "launch/master_search.hpp"
#include "launch/party.hpp"
#include "launch/relay.hpp"
#include "launch/signals.hpp"
#include "launch/srun_shell.hpp"
#include "record/run_claim.hpp"

namespace gruppetto {
namespace {

void refuse_run_without_master(const RunFolder& folder) {
    const std::string name = printable(folder.path().string(), 4096);
    std::error_code absent;
    if (!std::filesystem::exists(folder.journal(), absent) &&
        !std::filesystem::exists(folder.batch_script(), absent))
        throw UsageError(name + " holds no run");
    const WriterState writer = writer_of(folder);
    if (writer == WriterState::stopped)
        throw UsageError(fmt::format("the master of {} is stopped", name));
    if (writer != WriterState::at_work)
        throw UsageError(fmt::format(
            "{} has no live master to join; `gruppetto status` says how it stands", name));
}

// The master may be about to start, or still be reading a long journal.
Access ask_for_access(const RunFolder& folder) {
    constexpr Seconds patience = 60;
    constexpr Seconds between_doubts = 2;
    bool has_told = false;
    Seconds next_doubt = between_doubts;
    for (AwakeClock clock; clock.now() < patience; sleep_for(0.02)) {
        knock(folder);
        if (auto access = is_claimed(folder) ? read_access(folder) : std::nullopt)
            return std::move(*access);
        if (clock.now() < next_doubt) continue;
        refuse_run_without_master(folder);
        if (!std::exchange(has_told, true)) say("waiting for the master to answer");
        next_doubt = clock.now() + between_doubts;
    }
    throw UsageError(fmt::format(
        "the master of {} lets no node in; it may run with --serial, or be from an older Gruppetto",
        printable(folder.path().string(), 4096)));
}

Arguments program_of(const Access& access) {
    const Invocation& linked = access.invocation;
    if (linked.words.empty()) return {std::filesystem::read_symlink("/proc/self/exe"), "run"};
    if (find_program(linked.words[0], {}).empty())
        throw UsageError(fmt::format("the run's program {} cannot be run here",
                                     printable(linked.words[0], 4096)));
    if (chdir(linked.folder.c_str()) != 0)
        throw UsageError(fmt::format("the run's program starts in {}: {}",
                                     printable(linked.folder, 4096), errno_text(errno)));
    return linked.words;
}

// A second stop signal, over a second after the first, does not wait for the nodes.
void see_through(Party& party, const Fd& signals, Fd relay) {
    Seconds first_stop = never;
    const auto pass_on = [&](int signal) {
        party.signal(signal);
        if (signal == SIGUSR1) return;
        first_stop = std::min(first_stop, steady_now());
        if (steady_now() < first_stop + 1) return;
        party.cancel();
        party.kill_first();
    };
    while (!party.has_ended()) {
        std::array<pollfd, 2> watched{{{signals.get(), POLLIN, 0}, {relay.get(), POLLIN, 0}}};
        wait_for_any(watched, never);
        if (watched[1].revents != 0) {
            const auto message = receive_message(relay.get());
            if (!message) relay = {};
            pass_on(message ? decode<std::int32_t>(*message) : SIGTERM);
        }
        for (signalfd_siginfo received{}; read(signals.get(), &received, sizeof received) > 0;) {
            if (received.ssi_signo != SIGCHLD) pass_on(static_cast<int>(received.ssi_signo));
        }
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            party.note_end(ended, status);
    }
}

int conclude(int nodes) {
    if (nodes == node_exit::refused || nodes == node_exit::no_master) return nodes;
    if (nodes == node_exit::idle) {
        say("left the run, as there was nothing to do");
    } else if (nodes == node_exit::left || nodes == node_exit::left_without_progress) {
        say("left the run");
    } else if (nodes == node_exit::run_has_ended) {
        say("the run has ended");
    } else {
        say("this host's node has failed or was killed, and is out of the run");
        return exit_code::internal;
    }
    return exit_code::success;
}

int bring_nodes(LaunchRequest request, Fd relay) {
    const RunFolder folder(request.out);
    const Access access = ask_for_access(folder);
    request.cpus_per_task = access.cpus_per_task;
    request.gpus_per_task = access.gpus_per_task;
    const Environment& environment = request.start_data.environment;
    Launch plan = plan_workers(request.sizes(), environment);
    for (const std::string& warning : plan.warnings) say("warning: " + warning);
    const Fd signals = watch_signals(false);
    Party party(std::move(plan), program_of(access), environment,
                {.run_folder = {},
                 .party = draw_token(),
                 .is_guest = true,
                 .walltime = request.walltime,
                 .interface = request.interface});
    party.start(folder.path(), STDERR_FILENO);
    see_through(party, signals, std::move(relay));
    return conclude(party.exit_code());
}

}  // namespace

int join_run(const Options& options) {
    if (!take_over_srun_step()) return exit_code::success;
    LaunchRequest request = request_for(options, {"join"}, {});
    request.out = std::filesystem::absolute(options.out).lexically_normal();
    const auto allocation = Allocation::of(request.start_data.environment);
    if (allocation && !allocation->on_a_node)
        return relay(request, *allocation, watch_signals(false));
    return bring_nodes(std::move(request), {});
}

std::optional<int> join_if_relayed() {
    auto relayed = take_relayed_request();
    if (!relayed) return std::nullopt;
    return bring_nodes(std::move(relayed->request), std::move(relayed->signals));
}

}  // namespace gruppetto
