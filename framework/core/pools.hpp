// The CPUs, GPUs and memory of the nodes, and which attempts hold them.
//
// A pool is what tasks are packed onto. It is one node's, or that of all the nodes which mpirun has
// started on one host, as each of those has a single worker.
#pragma once

#include <map>
#include <optional>

#include "core/work.hpp"
#include "core/workers.hpp"

namespace gruppetto {

// What a node brings.
struct Supply {
    std::string pool{};  // nodes that name the same add up their CPUs; empty for one of its own
    Capacity capacity{};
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
    Room whole;
    Room free;
    std::vector<Holding> holdings{};
    std::optional<Reservation> reservation{};

    // What a task that would end at `end` may take without delaying the reserved one. `end` may be
    // unknown.
    Room room_until(Seconds end) const {
        return delays_reserved(end) ? free.within(reservation->spare) : free;
    }
    bool delays_reserved(Seconds end) const {
        return reservation && !(end <= reservation->starts_at);
    }
};

class Pools {
public:
    PoolId enrol(HostId host, const std::vector<WorkerId>& workers, const Supply& supply);
    const Pool& operator[](PoolId id) const { return pools_[index_of(id)]; }
    const std::vector<Pool>& all() const { return pools_; }

    // Until this is called, each attempt just takes a worker.
    void begin_packing() { is_packing_ = true; }
    bool is_packing() const { return is_packing_; }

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
    void release_if(const Worker& worker, const auto& matches);

    std::vector<Pool> pools_;
    std::map<std::string, PoolId> shared_;
    bool is_packing_ = false;
};

}  // namespace gruppetto
