// Policies propose, the core decides. This interface is internal.
#pragma once

#include "core/farm_state.hpp"

namespace gruppetto {

struct Proposal {
    Action action = Action::copy;  // copy or rerun
    AttemptId attempt{};
    WorkerId target{};
    std::string reason;
    Evidence evidence;
};

class Proposals {
public:
    virtual ~Proposals() = default;
    // Takes effect at once if it is safe, so the state may have changed on return.
    virtual bool propose(const Proposal& proposal) = 0;
};

class Policy {
public:
    virtual ~Policy() = default;
    virtual CheckerSettings checker_settings() const { return {}; }
    virtual bool wants_probe() const { return false; }
    // Called after each event that leaves a worker idle.
    virtual void consider(const FarmState& state, Proposals& core) = 0;
};

}  // namespace gruppetto
