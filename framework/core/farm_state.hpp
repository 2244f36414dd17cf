// Everything that the master's core knows, in parts that each guard their own state. Policies get
// it as a const reference.
#pragma once

#include <functional>

#include "core/attempts.hpp"
#include "core/backlog.hpp"
#include "core/baselines.hpp"
#include "core/checkpoints.hpp"
#include "core/kept_seats.hpp"
#include "core/nodes.hpp"
#include "core/pools.hpp"

namespace gruppetto {

struct FarmSettings {
    Timing timing;
    bool idempotent = false;
    std::uint32_t retries = 0;
    bool fail_fast = false;  // a task that fails for good starts a drain
    Seconds grace = 0;       // that a task with restart files gets to write them
};

struct FarmState {
    FarmState(const FarmSettings& farm, const OutlierSettings& outliers);
    FarmState(const FarmState&) = delete;
    FarmState& operator=(const FarmState&) = delete;

    FarmSettings settings;
    bool virtual_time = false;  // so a policy computes in place, and the run replays from its seed
    Seconds now = 0;
    Seconds deadline = never;
    RunPhase phase = RunPhase::running;
    bool awaits_probes = false;  // the first tasks wait a moment, until every worker is known

    // Nothing runs, and the waiting tasks fit only nodes whose workers are held back.
    bool is_starved = false;
    bool awaits_predecessor = false;  // tasks of an earlier session may still be running

    Nodes nodes;
    Workers workers;
    Pools pools;
    Attempts attempts{workers};
    Losses losses;
    Backlog backlog;
    Checkpoints checkpoints;
    Baselines baselines;
    WorkToCome to_come;
    KeptSeats kept_seats;

    bool starts_tasks() const { return phase == RunPhase::running && !awaits_predecessor; }
    // Then tasks start strictly in their order, and no policy places them.
    bool uses_packer() const { return backlog.holds_graph() || pools.is_packing(); }
    // Then no worker is kept from tasks any longer, whatever speaks against it.
    bool needs_every_worker() const { return workers.usable() == 0 || is_starved; }
    // Every task has its result. Attempts that have lost may still be running.
    bool all_answered() const { return backlog.empty() && attempts.live() == 0; }
    const Host& host_of(WorkerId worker) const { return nodes.host(workers[worker].host); }

    bool is_idempotent(const Work& work) const {
        return work.terms ? work.terms->idempotent : settings.idempotent;
    }
    std::uint32_t retries_of(const Work& work) const {
        return work.terms ? work.terms->retries : settings.retries;
    }

    // The CPUs that one of its tasks takes. Where tasks are not packed, a worker counts as one.
    double width_of(const Work& work) const {
        return pools.is_packing() ? work.shape().all_cpus() : 1;
    }
    // How many CPUs a worker stands for, and the usable ones together.
    double cpus_of(const Worker& worker) const;
    double cpus_in_service() const;

    // Whether it could be halted and go on elsewhere.
    bool can_move(const Attempt& attempt) const;
    // How long one of its tasks takes, by their declared size if they have one; may be unknown.
    Seconds typical_seconds(const Work& work) const;
    // The same, but the user's word holds if its time is declared.
    Seconds planned_seconds(const Work& work) const {
        return work.time_is_declared ? work.expected_seconds : typical_seconds(work);
    }
    // When it would end there at the latest, for all that is known; may be unknown.
    Seconds latest_end_of(const Work& work, const Worker& worker) const;
    // What it may take of the worker's node now, without delaying a task for which that is
    // reserved.
    Room room_for(const Work& work, const Worker& worker) const {
        return pools[worker.pool].room_until(latest_end_of(work, worker));
    }
    bool has_room_for(const Work& work, const Worker& worker) const {
        return !pools.is_packing() || (pools[worker.pool].free.holds(work.shape()) &&
                                       room_for(work, worker).holds(work.shape()));
    }
    // Whether a task started now would end before the deadline, for all that is known.
    bool has_time_for(const Work& work) const { return ends_by(deadline, work, 1); }
    // The same for the deadline of the worker's node, at the worker's speed.
    bool has_time_for(const Work& work, const Worker& worker) const {
        return ends_by(nodes[worker.node].deadline, work, worker.known_speed());
    }
    bool ends_by(Seconds end, const Work& work, double speed) const;

    // Whether a verdict on evidence of that time and step should expire. An idle worker gives no
    // readings, and a slow one may be kept idle.
    bool is_stale(Seconds evidence_at, StepId step) const;

    // A flagged worker gets no copies, with one exception. A flag from the probe never expires, so
    // it must not keep a task that may hang from its only chance.
    static bool may_take_copy(const Worker& worker, const Attempt& attempt) {
        return !worker.flagged() || (worker.slow_in_probe && attempt.overdue);
    }
    // The fastest idle healthy worker for a second attempt, on another host if one is idle.
    // One whose latest task failed is the last resort, until a copy has failed: the worker that
    // could clear its name may be the one that hangs.
    WorkerId backup_target(const Attempt& attempt,
                           const std::function<bool(const Worker&)>& suits = {}) const;
    // How long a fresh attempt of the same task would take on `target`; may be unknown.
    Seconds expected_seconds(const Attempt& attempt, const Worker& target) const;
};

}  // namespace gruppetto
