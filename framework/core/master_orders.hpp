#pragma once

#include "core/facts.hpp"

namespace gruppetto {

// What the master's machine asks of its driver. None of these may call back into the core.
class MasterOrders {
public:
    virtual ~MasterOrders() = default;
    virtual void send(WorkerId worker, const ToWorker& message) = 0;
    // A success recorded here is the tasks' one result. It comes while the worker's `Ended` is
    // being handled, so the driver has the result's bytes at hand.
    virtual void record(const AttemptFact& attempt) = 0;
    virtual void record(const Decision& decision) = 0;
    virtual void record(const Sample& sample) = 0;
};

}  // namespace gruppetto
