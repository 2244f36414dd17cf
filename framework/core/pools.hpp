// The CPUs, GPUs and memory of the nodes, and which attempts hold them.
//
// A pool is what tasks are packed onto. It is one node's, or that of all the nodes which mpirun has
// started on one host, as each of those has a single worker.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/work.hpp"
#include "core/workers.hpp"

namespace gruppetto {

// What a node brings.
struct Supply {
    std::string pool{};  // nodes that name the same add up their CPUs; empty for one of its own
    Capacity capacity{};
    std::vector<Grant> shares{};  // for kernels: what each worker has while tasks are not packed
};

struct Holding {
    AttemptId attempt{};
    WorkerId worker{};
    Grant grant;
};

// A pool is kept for a task that does not fit yet.
struct Reservation {
    TaskNumber task = 0;
    Seconds starts_at = unknown;  // if the tasks in its way take their time and no more
    Room spare;                   // what will be left beside it then
};

struct Pool {
    HostId host{};
    std::vector<WorkerId> workers;
    Capacity capacity;
    Room whole;  // the same, as tasks are fitted into it
    Room free;
    std::vector<Holding> holdings{};
    std::optional<Reservation> reservation{};

    // What a task that would end at `end` may take without delaying the reserved one. `end` may be
    // unknown.
    Room room_until(Seconds end) const {
        return delays_reserved(end) ? free.within(reservation->spare) : free;
    }
    bool has_workers_left(const Workers& all) const {
        return std::ranges::any_of(workers, [&](WorkerId id) {
            return all[id].contact != Contact::lost && !all[id].leaving;
        });
    }
    bool delays_reserved(Seconds end) const {
        return reservation && !(end <= reservation->starts_at);
    }
};

// Of the parts that a task could have, each with its `ranks`. A launcher knows nodes by their
// hosts' names, so those must differ.
template <class Part>
void keep_largest_of_each_host(std::vector<Part>& parts, const auto& host_of) {
    std::ranges::stable_sort(parts, std::greater{}, &Part::ranks);
    std::set<HostId> hosts;
    std::vector<Part> kept;
    for (Part& part : parts) {
        if (hosts.insert(host_of(part)).second) kept.push_back(std::move(part));
    }
    parts = std::move(kept);
}

class Pools {
public:
    PoolId enrol(HostId host, const std::vector<WorkerId>& workers, const Supply& supply);
    const Pool& operator[](PoolId id) const { return pools_[index_of(id)]; }
    const std::vector<Pool>& all() const { return pools_; }

    // Of those that still have workers.
    std::vector<Capacity> capacities(const Workers& workers) const;
    // That all nodes have brought.
    std::uint64_t all_cpus() const { return all_cpus_; }

    // Until this is called, each attempt just takes a worker.
    void begin_packing() { is_packing_ = true; }
    // It goes on while any attempt holds a part of a pool.
    void end_packing_if_unused();
    bool is_packing() const { return is_packing_; }
    // What an attempt of that shape has there without a grant.
    Grant share_of(WorkerId worker, const Shape& shape) const;

    // A kernel's runner keeps its GPUs and its memory limit. Worst first.
    enum class RunnerFit : std::uint8_t { suits_other_grants, suits_own_share, suits };
    RunnerFit fit_of_runner(WorkerId worker, const Grant& grant) const;
    // For each attempt of a kernel.
    void note_runner(WorkerId worker, const Grant& grant);

    // `end` is when the attempt should end, and may be unknown.
    void hold(const Worker& worker, AttemptId attempt, const Grant& grant, Seconds end);
    // These two are due only when the processes are surely gone, which for an attempt that was
    // written off is later than its end.
    void release(const Worker& worker, AttemptId attempt);
    void release_all(const Worker& worker);

    void reserve(PoolId id, Reservation reservation) {
        pools_[index_of(id)].reservation = std::move(reservation);
    }
    void drop_reservations();

private:
    using RunnerNeeds = std::pair<std::vector<std::uint32_t>, std::uint64_t>;  // GPUs and memory
    RunnerNeeds needs_of(WorkerId worker, const Grant& grant) const;
    void release_if(const Worker& worker, const auto& matches);

    std::vector<Pool> pools_;
    std::map<std::string, PoolId> shared_;
    std::map<WorkerId, Grant> shares_;
    std::map<WorkerId, RunnerNeeds> runners_;  // of the workers whose latest attempt had a grant
    std::uint64_t all_cpus_ = 0;
    bool is_packing_ = false;
};

}  // namespace gruppetto
