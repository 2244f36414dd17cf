// Everything that the master's core knows, in parts that each guard their own state. Policies get
// it as a const reference.
#pragma once

#include <functional>

#include "core/attempts.hpp"
#include "core/backlog.hpp"
#include "core/baselines.hpp"
#include "core/checkpoints.hpp"
#include "core/nodes.hpp"

namespace gruppetto {

struct FarmSettings {
    Timing timing;
    bool idempotent = false;
    std::uint32_t retries = 0;
    bool fail_fast = false;  // a task that fails for good starts a drain
};

// A run passes through these in order, whether it is real, serial or simulated.
enum class RunPhase : std::uint8_t {
    running,
    draining,  // no task starts, and those that run finish or halt at a checkpoint
    stopping,  // those that run are being cancelled
    closed,    // no attempt is left; leases are still renewed, so that agents wait for their
               // dismissal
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

    Nodes nodes;
    Workers workers;
    Attempts attempts{workers};
    Losses losses;
    Backlog backlog;
    Checkpoints checkpoints;
    Baselines baselines;

    bool starts_tasks() const { return phase == RunPhase::running; }
    // Every task has its result. Attempts that have lost may still be running.
    bool all_answered() const { return backlog.empty() && attempts.live() == 0; }
    const Host& host_of(WorkerId worker) const { return nodes.host(workers[worker].host); }

    // Whether it could be halted and go on elsewhere.
    bool can_move(const Attempt& attempt) const;
    // How long one of its tasks takes, by their declared size if they have one; may be unknown.
    Seconds typical_seconds(const Work& work) const;
    // Whether a task started now would end before the deadline, for all that is known.
    bool has_time_for(const Work& work) const;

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
