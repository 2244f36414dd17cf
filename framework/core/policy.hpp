// Policies propose, the core decides. This interface is internal.
#pragma once

#include "core/farm_state.hpp"

namespace gruppetto {

struct Proposal {
    Action action = Action::copy;  // copy, rerun or move
    AttemptId attempt{};
    WorkerId target{};  // a rerun without one goes before the queued tasks
    std::string reason;
    Evidence evidence{};
    std::size_t most_attempts = 2;  // of the task at once, with the new copy
    bool swaps = false;             // a move to a busy target, whose task comes here in turn

    bool goes_through_queue() const { return action == Action::rerun && target == WorkerId::none; }
};

// What a race has shown to be slow. For an attempt or a task, the flags that came of it are
// cleared.
enum class Blame : std::uint8_t { nothing, worker, attempt, task };

// Each takes effect at once if it is safe, so the state may have changed on return.
class Proposals {
public:
    virtual ~Proposals() = default;
    virtual bool propose(const Proposal& proposal) = 0;
    // Only an attempt that races another.
    virtual bool withdraw(AttemptId attempt, std::string reason, Blame blame) = 0;
    // The worker gets no more tasks until then, or until no other is left.
    virtual bool exclude(WorkerId worker, Seconds until, std::string reason) = 0;
    virtual void readmit(WorkerId worker, std::string reason) = 0;
    // Gives an idle worker work from Backlog::next_ranges()[range], ahead of its turn.
    virtual bool place(std::size_t range, WorkerId worker) = 0;
    // Gives an idle worker the last work of the step whose turn it is.
    virtual bool place_last(WorkerId worker) = 0;
    // The same for the one task that so many others of that step are queued before.
    virtual bool place_ahead(WorkerId worker, std::uint64_t passed) = 0;
    // Tells the user that the job is held up, by this attempt among others.
    virtual void alert(const Attempt& attempt, std::string reason) = 0;
};

class Policy {
public:
    virtual ~Policy() = default;
    virtual OutlierSettings outlier_settings() const { return {}; }
    virtual bool wants_long_probe() const { return false; }
    // Then the first tasks wait a moment, so that they are placed with every worker known.
    virtual bool waits_for_probes() const { return false; }

    // A new job, which the policy may reorder before it is queued.
    virtual void submitted(const FarmState& /*state*/, std::vector<Work>& /*job*/,
                           Proposals& /*core*/) {}
    // The attempt holds the new report.
    virtual void reported(const Attempt& /*attempt*/) {}
    // Whatever its outcome. The attempt still holds its last report.
    virtual void ended(const FarmState& /*state*/, const Attempt& /*attempt*/,
                       const AttemptFact& /*fact*/) {}
    // Once a heartbeat period.
    virtual void tick(const FarmState& /*state*/, Proposals& /*core*/) {}
    // For a task of a graph: how many times longer than on a good worker it would take on this idle
    // one, or `never` to keep it from there.
    virtual double slowness_for(const FarmState& /*state*/, const Work& /*work*/,
                                const Worker& worker) const {
        return worker.flagged() ? std::max(2.0F, 1 / worker.known_speed()) : 1;
    }
    // Before idle workers get queued tasks.
    virtual void before_dispatch(const FarmState& /*state*/, Proposals& /*core*/) {}
    // After each event that leaves a worker idle.
    virtual void consider(const FarmState& /*state*/, Proposals& /*core*/) {}

    // A real run is ending: the time to store what later runs should know. May throw.
    virtual void save_history() const {}
};

}  // namespace gruppetto
