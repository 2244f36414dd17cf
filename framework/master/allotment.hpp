// Turns the core's Grant, which only counts, into CPUs, GPUs and hosts by their names.
#pragma once

#include "core/farm_state.hpp"
#include "master/jobs/plan.hpp"
#include "master/roster.hpp"
#include "model/command_setting.hpp"

namespace gruppetto {

// What the agent's node offers to tasks that have shapes.
Supply supply_of(const Plan& plan, const Roster::Member& agent,
                 const std::vector<Share>& shares = {});
// Throws UsageError for a shape that the agents which have come could not hold.
void check_shapes(const Plan& plan, const Roster& roster);

class Allotment {
public:
    Allotment(const Roster& roster, const FarmState& state) : roster_(roster), state_(state) {}

    // Fills in the batch's CPUs, and the setting's GPUs and hosts.
    void allot(WorkerId worker, Assign& assign, CommandSetting& setting);
    // Fills in the batch's CPUs, threads and GPUs, if it has a grant.
    void allot_to_kernel(WorkerId worker, Assign& assign);
    // For an attempt of the last master.
    void adopt(const HeldAttempt& held);

private:
    struct OfPool {
        Topology topology;
        std::size_t workers = 0;  // that the pool had when that was put together
        std::map<AttemptId, CpuList> bound{};
    };

    OfPool& of(PoolId id);
    void bind(PoolId id, Assign& assign);
    void name_hosts(const Attempt& attempt, CommandSetting& setting) const;

    const Roster& roster_;
    const FarmState& state_;
    std::map<PoolId, OfPool> pools_;
};

}  // namespace gruppetto
