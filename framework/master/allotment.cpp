#include "master/allotment.hpp"

#include <fmt/format.h>

#include "master/placement.hpp"

namespace gruppetto {
namespace {

Grant as_grant(const Share& share, const Topology& topology) {
    Grant grant{.ranks = 1,
                .cpus = std::max(share.threads, 1U),
                .gpu_share = whole_gpu,
                .bound_cpus = share.cpus};
    for (std::uint32_t gpu = 0; gpu < topology.gpus.size(); ++gpu) {
        if (std::ranges::count(share.gpus, topology.gpus[gpu].name) > 0) grant.gpus.push_back(gpu);
    }
    return grant;
}

}  // namespace

Supply supply_of(const Plan& plan, const Roster::Member& agent, const std::vector<Share>& shares) {
    const Hello& hello = *agent.hello;
    const bool is_planned = !plan.kernels && (!agent.is_guest() || plan.campaign);
    Supply supply;
    supply.capacity = {
        agent.workers.count *
            (is_planned ? plan.packing.cpus_per_worker
                        : static_cast<std::uint32_t>(std::max(plan.options.cpus_per_task, 1))),
        static_cast<std::uint32_t>(hello.topology.gpus.size()),
        plan.packing.node_memory > 0 ? plan.packing.node_memory : hello.topology.memory};
    if (plan.kernels) {
        for (const Share& share : shares) supply.shares.push_back(as_grant(share, hello.topology));
    }
    if (agent.is_guest()) return supply;
    // Ranks that see different GPUs cannot use each other's.
    supply.pool = hello.host + '\n';
    for (const Topology::Gpu& gpu : hello.topology.gpus) supply.pool += gpu.name + '\n';
    return supply;
}

void check_shapes(const Plan& plan, const Roster& roster) {
    if (plan.packing.shapes.empty() || !roster.all_came()) return;
    std::map<std::string, Capacity> pools;
    for (const Roster::Member& agent : roster.members()) {
        if (!agent.hello || agent.workers.count == 0) continue;
        const Supply supply = supply_of(plan, agent);
        const auto [pool, is_new] = pools.try_emplace(supply.pool, supply.capacity);
        if (!is_new) pool->second.cpus += supply.capacity.cpus;
    }
    std::vector<Capacity> nodes;
    nodes.reserve(pools.size());
    for (const auto& [name, capacity] : pools) nodes.push_back(capacity);
    check_shapes(plan.packing.shapes, nodes);
}

// Ranks that share a pool may each have been bound to a part of its host.
Allotment::OfPool& Allotment::of(PoolId id) {
    const Pool& pool = state_.pools[id];
    OfPool& known = pools_[id];
    if (std::exchange(known.workers, pool.workers.size()) == pool.workers.size()) return known;
    std::set<NodeId> nodes;
    for (const WorkerId worker : pool.workers) nodes.insert(state_.workers[worker].node);
    std::set<std::uint32_t> cpus;
    known.topology = {{}, roster_.of(*nodes.begin()).hello->topology.gpus};
    for (const NodeId node : nodes) {
        for (Topology::Core core : roster_.of(node).hello->topology.cores) {
            std::erase_if(core.cpus, [&](std::uint32_t cpu) { return !cpus.insert(cpu).second; });
            if (!core.cpus.empty()) known.topology.cores.push_back(std::move(core));
        }
    }
    return known;
}

// Where a node offers more CPUs than it has, the kernel shares them out better than a binding.
void Allotment::bind(PoolId id, Assign& assign) {
    const Pool& pool = state_.pools[id];
    OfPool& known = of(id);
    if (pool.whole.cpus() > std::ssize(known.topology.cpus())) return;
    std::erase_if(known.bound, [&](const auto& bound) {
        return std::ranges::count(pool.holdings, bound.first, &Holding::attempt) == 0;
    });
    std::set<std::uint32_t> taken;
    for (const auto& [attempt, cpus] : known.bound) taken.insert(cpus.begin(), cpus.end());
    for (const Holding& holding : pool.holdings)  // such as a worker's own share
        taken.insert(holding.grant.bound_cpus.begin(), holding.grant.bound_cpus.end());
    Grant& grant = assign.grant;
    for (std::size_t rank = 0; rank < grant.ranks; ++rank) {
        const Topology::Gpu* const gpu =
            grant.gpus.empty()
                ? nullptr
                : &known.topology.gpus.at(grant.gpus[rank * grant.gpus.size() / grant.ranks]);
        const CpuList cpus = take_cpus_near(gpu, known.topology, grant.cpus, taken);
        grant.bound_cpus.insert(grant.bound_cpus.end(), cpus.begin(), cpus.end());
    }
    known.bound[assign.attempt] = grant.bound_cpus;
}

void Allotment::name_hosts(const Attempt& attempt, CommandSetting& setting) const {
    const AttemptId lead = attempt.lead == AttemptId::none ? attempt.id : attempt.lead;
    setting.hosts.clear();
    // A gang's attempts are opened one after another.
    for (const Attempt* part = state_.attempts.find(lead);
         part != nullptr && (part->id == lead || part->lead == lead);
         part = state_.attempts.find(AttemptId{index_of(part->id) + 1})) {
        const Pool& pool = state_.pools[state_.workers[part->worker].pool];
        if (part->id == attempt.id)
            setting.own_host = static_cast<std::uint32_t>(setting.hosts.size());
        setting.hosts.push_back(
            {state_.nodes.host(pool.host).name,
             std::ranges::find(pool.holdings, part->id, &Holding::attempt)->grant.ranks});
    }
    setting.meeting_place += fmt::format(".{}", index_of(lead));
}

void Allotment::allot(WorkerId worker, Assign& assign, CommandSetting& setting) {
    if (assign.grant.empty()) return;
    const PoolId pool = state_.workers[worker].pool;
    if (setting.limits_threads) bind(pool, assign);
    for (const std::uint32_t gpu : assign.grant.gpus)
        setting.gpus.push_back(of(pool).topology.gpus.at(gpu).name);
    if (assign.grant.spans_nodes) name_hosts(state_.attempts[assign.attempt], setting);
}

void Allotment::allot_to_kernel(WorkerId worker, Assign& assign) {
    Grant& grant = assign.grant;
    if (grant.empty()) return;
    const PoolId pool = state_.workers[worker].pool;
    for (const std::uint32_t gpu : grant.gpus)
        grant.gpu_names.push_back(of(pool).topology.gpus.at(gpu).name);
    const Work& work = state_.attempts[assign.attempt].work;
    if (!work.terms || !work.terms->binds_kernel) return;
    grant.threads = grant.cpus;
    bind(pool, assign);
    // Without a binding it would keep its worker's, which may be too narrow.
    if (grant.bound_cpus.empty()) grant.bound_cpus = of(pool).topology.cpus();
}

void Allotment::adopt(const HeldAttempt& held) {
    if (!held.assign.grant.bound_cpus.empty())
        pools_[state_.workers[held.worker].pool].bound[held.assign.attempt] =
            held.assign.grant.bound_cpus;
}

}  // namespace gruppetto
