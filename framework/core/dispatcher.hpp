// Hands waiting work to idle workers. Batches grow until they take a tenth of a report period, and
// shrink toward the end of the queue. A worker with short tasks holds its next batch in advance.
#pragma once

#include "core/farm_state.hpp"
#include "core/orders.hpp"

namespace gruppetto {

class Dispatcher {
public:
    Dispatcher(FarmState& state, Orders& orders) : state_(state), orders_(orders) {}

    void dispatch_queued();
    void dispatch_retries();
    // For a worker that has just finished a batch.
    void prefetch(WorkerId id);
    // Gives an idle worker the work at Backlog::next_ranges()[index], ahead of its turn.
    bool place(std::size_t index, WorkerId id);
    // The same for the last tasks of that queue.
    bool place_last(WorkerId id);
    // The same for the task that has `passed` others before it. Not for tasks that go in batches.
    bool place_ahead(WorkerId id, std::uint64_t passed);
    // None where the task had better wait for a worker that is not failing.
    WorkerId worker_for_retry(const Work& work) const;
    // If tasks are packed, the worker's node must have room for all of it.
    Attempt& assign(WorkerId worker, const Work& work);
    Attempt& assign(WorkerId worker, const Work& work, const Grant& grant);
    // The same for as many of its first tasks as make a batch. Returns how many.
    std::uint64_t assign_front(WorkerId worker, const Work& work);
    AttemptId assign_host(WorkerId worker, AttemptId lead, Grant grant);

    void learn_pace(WorkerId id, StepId step, const Ended& ended);
    // A batch took far longer than planned, so every worker starts again from one task.
    void forget_paces() { ++pace_epoch_; }

private:
    void tell(const Attempt& attempt, const Grant& grant);
    bool runs_last_chance(HostId host) const;
    bool may_place(std::size_t index, WorkerId id) const;
    std::uint64_t batch_size(WorkerId id, const Work& work);
    void assign_batch(WorkerId id);

    FarmState& state_;
    Orders& orders_;
    std::uint64_t pace_epoch_ = 1;
};

}  // namespace gruppetto
