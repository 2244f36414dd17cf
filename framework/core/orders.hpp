// What the master's core asks of its driver. Each event leaves a list of these, which the driver
// carries out in order before it passes on the next event.
#pragma once

#include <variant>
#include <vector>

#include "model/facts.hpp"

namespace gruppetto {

struct Tell {
    WorkerId worker{};
    ToWorker message;
};

struct GrantLeases {
    NodeId node{};
    Leases leases;
};

// The state that came with the event is now the task's latest.
struct KeepState {
    TaskNumber task = 0;
};

// No attempt will go on from the task's state. A task's success implies this.
struct DropState {
    TaskNumber task = 0;
};

// The task was recorded as failed for good, and runs again after all.
struct Reopen {
    TaskNumber task = 0;
};

// The node has no attempt left, and is no longer part of the run.
struct SendOff {
    NodeId node{};
};

// The node's offer is decided, so it may now answer for the attempts that it holds. Those that are
// not named here are being cancelled.
struct Adopt {
    NodeId node{};
    std::vector<AttemptId> attempts{};
};

// The last five are for the record. An AttemptFact of a success makes the results that came with
// the event the tasks' only ones.
using Order = std::variant<Tell, GrantLeases, KeepState, DropState, Reopen, SendOff, Adopt,
                           AttemptFact, Decision, Sample, ProbeSample, LongAttempt>;
using Orders = std::vector<Order>;

}  // namespace gruppetto
