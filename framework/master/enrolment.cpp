#include "master/enrolment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "master/allotment.hpp"
#include "master/door.hpp"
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
    check_interface(plan.options);
    for (const Injection& injection : plan.injections) {
        if (!plan.campaign && number_of(injection.worker) > roster.workers()) {
            throw UsageError(fmt::format("--inject names worker {}, but the workers are 1 to {}",
                                         number_of(injection.worker), roster.workers()));
        }
    }
    std::vector<std::string> hosts;
    for (const Roster::Member& agent : roster.members()) {
        if (agent.hello && agent.workers.count > 0) hosts.push_back(agent.hello->host);
    }
    // Nodes that talk TCP come only once the run is open.
    if (plan.party == 0) check_exclusions(plan.options, hosts);

    check_shapes(plan, roster);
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

      settings_{.timing = core.state().settings.timing,
                .kernels = plan.kernels,
                .long_probe = core.wants_long_probe(),
                .run_folder = recorder.folder().path(),
                .workdir = plan.options.workdir,
                .environment = plan.environment,
                .progress_regex = plan.options.progress_regex,
                .progress_total = plan.options.progress_total,
                .master = own_process(),
                .session = recorder.session(),
                .campaign = plan.campaign.value_or(Campaign{}).name,
                .preamble = plan.preamble} {
    for (const Roster::Member& agent : roster.members()) {
        if (agent.hello) count_in(agent, 1);
    }
}

void Enrolment::count_in(const Roster::Member& agent, double sign) {
    Crowd& crowd = crowds_[agent.hello->process.pid_space];
    crowd.agents += sign;
    crowd.workers += sign * agent.workers.count;
    for (const std::uint32_t cpu : agent.hello->topology.cpus()) crowd.cpus.insert(cpu);
}

Placement& Enrolment::placement_of(const Hello& hello) {
    const bool is_in_own_job =
        !hello.node.is_guest || hello.node.slurm_job == plan_.allocation.value_or(Allocation{}).job;
    if (is_in_own_job) return placements_.try_emplace("", placement_for(plan_)).first->second;
    const std::string& job = hello.node.slurm_job;
    return placements_.try_emplace("job " + job, plan_.options, !job.empty()).first->second;
}

Welcome Enrolment::welcome_without_workers(const Hello& hello) {
    const Crowd& crowd = crowds_[hello.process.pid_space];
    const auto cpus = static_cast<double>(std::max<std::size_t>(crowd.cpus.size(), 1));
    return {settings_, {}, {}, {}, crowd.agents / hello.topology.host_cpus, crowd.workers / cpus};
}

// Faults that are due by now strike at once.
Welcome Enrolment::welcome_of(const Roster::Member& agent) {
    Welcome welcome = welcome_without_workers(*agent.hello);
    const auto shares = shares_.find(agent.workers.first);
    if (agent.workers.count == 0 || shares == shares_.end()) return welcome;
    welcome.workers = agent.workers;
    welcome.shares = shares->second;
    for (Injection injection : plan_.injections) {
        if (agent.node)
            injection.at = std::max(injection.at - (recorder_.now() - started_at_), 0.0);
        if (agent.workers.contains(injection.worker)) welcome.injections.push_back(injection);
    }
    return welcome;
}

void Enrolment::record_process(const Roster::Member& agent) {
    const auto& [pid_space, pid, birth] = agent.hello->process;
    const NodePast& past = agent.hello->past;
    recorder_.append(WorkerProcess{agent.workers.first, pid_space, pid, birth, past.session,
                                   past.workers.first});
}

std::optional<NodeId> Enrolment::enrol(int peer) {
    const Roster::Member& agent = roster_.of(peer);
    const Hello& hello = *agent.hello;
    const bool is_left_out = is_excluded(plan_.options, hello.host);
    if (is_left_out && agent.is_guest()) throw UsageError("the run's --exclude names its host");
    if (agent.workers.count == 0 || is_left_out) {
        roster_.send(peer, welcome_without_workers(hello));
        return std::nullopt;
    }
    Placement& placement = placement_of(hello);
    std::vector<Share> shares;
    try {
        for (const WorkerId worker : agent.workers.list())
            shares.push_back(placement.take(worker, hello.host, hello.topology));
    } catch (const UsageError&) {
        for (const Share& share : shares) placement.give_back(hello.host, hello.topology, share);
        throw;
    }

    const std::string all_cpus = format_cpus(hello.topology.cpus());
    for (std::size_t index = 0; index < agent.workers.count; ++index) {
        const CpuList& own_cpus = shares[index].cpus;
        recorder_.enrol({agent.workers[index], hello.host,
                         own_cpus.empty() ? all_cpus : format_cpus(own_cpus),
                         hello.topology.host_cpus, agent.is_guest() ? recorder_.now() : 0});
    }
    shares_[agent.workers.first] = std::move(shares);
    record_process(agent);
    roster_.send(peer, welcome_of(agent));
    roster_.note_node(
        peer, core_.enrol(recorder_.now(), hello.host, agent.workers, hello.topology.processor,
                          supply_of(plan_, agent, shares_[agent.workers.first])));
    return agent.node;
}

std::optional<NodeId> Enrolment::enrol_latecomer(int peer) {
    const Roster::Member& agent = roster_.of(peer);
    count_in(agent, 1);
    try {
        roster_.check_build(peer);
        return enrol(peer);
    } catch (const UsageError& error) {
        recorder_.say(fmt::format("warning: {} on {} gets no tasks: {}", roster_.name_of(peer),
                                  printable(agent.hello->host), error.what()));
        if (!agent.is_guest()) {
            roster_.send(peer, welcome_without_workers(*agent.hello));
            return std::nullopt;
        }
        count_in(agent, -1);
        roster_.send_off(peer, {Dismiss::Why::refused, error.what()});
        return std::nullopt;
    }
}

void Enrolment::welcome_again(int peer) {
    const Roster::Member& agent = roster_.of(peer);
    if (agent.node) record_process(agent);
    roster_.send(peer, welcome_of(agent));
}

void Enrolment::release(NodeId node) {
    const Roster::Member& agent = roster_.of(node);
    count_in(agent, -1);
    const auto shares = shares_.extract(agent.workers.first);
    for (const Share& share : shares.mapped())
        placement_of(*agent.hello).give_back(agent.hello->host, agent.hello->topology, share);
}

}  // namespace gruppetto
