#include "core/pools.hpp"

namespace gruppetto {

PoolId Pools::enrol(HostId host, const std::vector<WorkerId>& workers, const Supply& supply) {
    all_cpus_ += supply.capacity.cpus;
    for (std::size_t index = 0; index < supply.shares.size(); ++index)
        shares_[workers.at(index)] = supply.shares[index];
    const PoolId fresh{static_cast<std::uint32_t>(pools_.size())};
    const PoolId id =
        supply.pool.empty() ? fresh : shared_.try_emplace(supply.pool, fresh).first->second;
    if (id == fresh) {
        pools_.push_back(
            {host, workers, supply.capacity, Room(supply.capacity), Room(supply.capacity)});
        return id;
    }
    Pool& pool = pools_[index_of(id)];
    pool.workers.insert(pool.workers.end(), workers.begin(), workers.end());
    pool.capacity.cpus += supply.capacity.cpus;
    pool.whole.add_cpus(supply.capacity.cpus);
    pool.free.add_cpus(supply.capacity.cpus);
    return id;
}

std::vector<Capacity> Pools::capacities(const Workers& workers) const {
    std::vector<Capacity> capacities;
    for (const Pool& pool : pools_) {
        if (pool.has_workers_left(workers)) capacities.push_back(pool.capacity);
    }
    return capacities;
}

void Pools::end_packing_if_unused() {
    if (!std::ranges::all_of(pools_, [](const Pool& pool) { return pool.holdings.empty(); }))
        return;
    is_packing_ = false;
    drop_reservations();
}

Grant Pools::share_of(WorkerId worker, const Shape& shape) const {
    const auto share = shares_.find(worker);
    return share != shares_.end() ? share->second : Grant{.ranks = 1, .cpus = shape.cpus};
}

Pools::RunnerNeeds Pools::needs_of(WorkerId worker, const Grant& grant) const {
    return {grant.gpus.empty() ? share_of(worker, {}).gpus : grant.gpus, grant.memory};
}

Pools::RunnerFit Pools::fit_of_runner(WorkerId worker, const Grant& grant) const {
    const RunnerNeeds own = needs_of(worker, {});
    const auto runner = runners_.find(worker);
    const RunnerNeeds& present = runner != runners_.end() ? runner->second : own;
    if (present == needs_of(worker, grant)) return RunnerFit::suits;
    return present == own ? RunnerFit::suits_own_share : RunnerFit::suits_other_grants;
}

void Pools::note_runner(WorkerId worker, const Grant& grant) {
    if (grant.empty()) {
        runners_.erase(worker);
    } else {
        runners_[worker] = needs_of(worker, grant);
    }
}

void Pools::hold(const Worker& worker, AttemptId attempt, const Grant& grant, Seconds end) {
    if (grant.empty()) return;
    Pool& pool = pools_[index_of(worker.pool)];
    pool.free.take(grant);
    if (pool.delays_reserved(end)) pool.reservation->spare.take(grant);
    pool.holdings.push_back({attempt, worker.id, grant});
}

void Pools::release_if(const Worker& worker, const auto& matches) {
    Pool& pool = pools_[index_of(worker.pool)];
    std::erase_if(pool.holdings, [&](const Holding& holding) {
        if (holding.worker != worker.id || !matches(holding)) return false;
        pool.free.give_back(holding.grant);
        return true;
    });
}

void Pools::release(const Worker& worker, AttemptId attempt) {
    release_if(worker, [&](const Holding& holding) { return holding.attempt == attempt; });
}

void Pools::release_all(const Worker& worker) {
    release_if(worker, [](const Holding&) { return true; });
}

void Pools::drop_reservations() {
    for (Pool& pool : pools_) pool.reservation.reset();
}

}  // namespace gruppetto
