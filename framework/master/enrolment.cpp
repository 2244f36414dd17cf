#include "master/enrolment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "probes/host.hpp"
#include "probes/process_state.hpp"

namespace gruppetto {
namespace {

// With or without the domain.
bool names_host(std::string_view name, std::string_view host) {
    const auto short_name = [](std::string_view full) { return full.substr(0, full.find('.')); };
    return name == host || name == short_name(host) || short_name(name) == host;
}

bool is_excluded(const Options& options, std::string_view host) {
    return std::ranges::any_of(options.exclude,
                               [&](const std::string& name) { return names_host(name, host); });
}

// Slurm may count CPUs that the agents cannot see, and then its word holds.
Placement placement_for(const Plan& plan) {
    const auto wanted = static_cast<unsigned>(plan.options.cpus_per_task);
    return {plan.options, plan.allocation && wanted <= std::ranges::max(plan.allocation->cpus)};
}

std::vector<Share> take_shares(Placement& placement, const Roster::Member& agent) {
    std::vector<Share> shares;
    for (const WorkerId worker : agent.workers.list())
        shares.push_back(placement.take(worker, agent.hello->host, agent.hello->topology));
    return shares;
}

void check_exclusions(const Options& options, const std::vector<std::string>& hosts) {
    const auto excluded = [&](const std::string& host) { return is_excluded(options, host); };
    if (!hosts.empty() && std::ranges::all_of(hosts, excluded))
        throw UsageError("--exclude leaves no worker");
    for (const std::string& name : options.exclude) {
        const auto named = [&](const std::string& host) { return names_host(name, host); };
        if (std::ranges::none_of(hosts, named))
            say(fmt::format("warning: --exclude {} matches no worker's host", printable(name)));
    }
}

}  // namespace

Plan checked_against(Plan plan, const Roster& roster) {
    for (const Injection& injection : plan.injections) {
        if (number_of(injection.worker) > roster.workers()) {
            throw UsageError(fmt::format("--inject names worker {}, but the workers are 1 to {}",
                                         number_of(injection.worker), roster.workers()));
        }
    }
    std::vector<std::string> hosts;
    for (const Roster::Member& agent : roster.members()) {
        if (agent.hello && agent.workers.count > 0) hosts.push_back(agent.hello->host);
    }
    check_exclusions(plan.options, hosts);

    Placement trial = placement_for(plan);
    for (const Roster::Member& agent : roster.members()) {
        if (agent.hello && !is_excluded(plan.options, agent.hello->host)) take_shares(trial, agent);
    }
    if (!trial.crowded_host().empty()) {
        say(fmt::format(
            "warning: {} has too few CPUs for --cpus-per-task {}, so its workers share them",
            printable(trial.crowded_host()), plan.options.cpus_per_task));
    }
    return plan;
}

Enrolment::Enrolment(const Plan& plan, Roster& roster, Recorder& recorder, MasterCore& core)
    : plan_(plan),
      roster_(roster),
      recorder_(recorder),
      core_(core),
      placement_(placement_for(plan)),
      settings_{.timing = core.state().settings.timing,
                .kernels = plan.kernels,
                .long_probe = core.wants_long_probe(),
                .run_folder = recorder.folder().path(),
                .workdir = plan.options.workdir,
                .environment = plan.environment,
                .progress_regex = plan.options.progress_regex,
                .progress_total = plan.options.progress_total,
                .master = own_process()} {
    for (const Roster::Member& agent : roster.members()) {
        if (!agent.hello) continue;
        Crowd& crowd = crowds_[agent.hello->process.pid_space];
        ++crowd.agents;
        crowd.workers += agent.workers.count;
        for (const std::uint32_t cpu : agent.hello->topology.cpus()) crowd.cpus.insert(cpu);
    }
}

Welcome Enrolment::welcome_without_workers(const Hello& hello) {
    const Crowd& crowd = crowds_[hello.process.pid_space];
    const auto cpus = static_cast<double>(std::max<std::size_t>(crowd.cpus.size(), 1));
    return {settings_, {}, {}, {}, crowd.agents / hello.topology.host_cpus, crowd.workers / cpus};
}

std::optional<NodeId> Enrolment::enrol(int peer) {
    const Roster::Member& agent = roster_.of(peer);
    const Hello& hello = *agent.hello;
    Welcome welcome = welcome_without_workers(hello);
    if (agent.workers.count == 0 || is_excluded(plan_.options, hello.host)) {
        roster_.send(peer, welcome);
        return std::nullopt;
    }
    welcome.workers = agent.workers;
    welcome.shares = take_shares(placement_, agent);
    for (const Injection& injection : plan_.injections) {
        if (agent.workers.contains(injection.worker)) welcome.injections.push_back(injection);
    }
    const std::string all_cpus = format_cpus(hello.topology.cpus());
    for (std::size_t index = 0; index < agent.workers.count; ++index) {
        const CpuList& own_cpus = welcome.shares[index].cpus;
        recorder_.enrol({agent.workers[index], hello.host,
                         own_cpus.empty() ? all_cpus : format_cpus(own_cpus),
                         hello.topology.host_cpus});
    }
    const auto& [pid_space, pid, birth] = hello.process;
    recorder_.append(WorkerProcess{agent.workers.first, pid_space, pid, birth});
    roster_.note_node(peer, core_.enrol(recorder_.now(), hello.host, agent.workers));
    roster_.send(peer, welcome);
    return agent.node;
}

std::optional<NodeId> Enrolment::enrol_latecomer(int peer, const Hello& hello) {
    if (roster_.of(peer).hello) return std::nullopt;
    try {
        roster_.greet(peer, hello);
        return enrol(peer);
    } catch (const UsageError& error) {
        recorder_.say(fmt::format("warning: {} came late and gets no tasks: {}",
                                  roster_.name_of(peer), error.what()));
        roster_.send(peer, welcome_without_workers(hello));
        return std::nullopt;
    }
}

}  // namespace gruppetto
