// Makes nodes of the agents that have come: checks that the options fit them, gives each worker its
// share of the host, and answers their Hello.
#pragma once

#include "core/master_core.hpp"
#include "master/placement.hpp"
#include "master/recorder.hpp"
#include "master/roster.hpp"

namespace gruppetto {

// Due before the run's folder is touched. Throws UsageError.
Plan checked_against(Plan plan, const Roster& roster);

class Enrolment {
public:
    Enrolment(const Plan& plan, Roster& roster, Recorder& recorder, MasterCore& core);

    // Returns none for an agent that is to take no tasks. It still needs leases, as a sign that the
    // master lives. Throws UsageError if the options do not fit the agent.
    std::optional<NodeId> enrol(int peer);
    // For an agent that was not at the roll call. What would have refused the run at its start now
    // costs only this agent.
    std::optional<NodeId> enrol_latecomer(int peer);
    // For the new agent of a member.
    void welcome_again(int peer);
    // Frees the CPUs and GPUs of a node that has left.
    void release(NodeId node);

private:
    // What the farm has on one host.
    struct Crowd {
        double agents = 0;
        double workers = 0;
        std::set<std::uint32_t> cpus;  // that its agents may use
    };

    Welcome welcome_without_workers(const Hello& hello);
    void count_in(const Roster::Member& agent, double sign);
    Placement& placement_of(const Hello& hello);
    Welcome welcome_of(const Roster::Member& agent);
    void record_process(const Roster::Member& agent);

    const Plan& plan_;
    Roster& roster_;
    Recorder& recorder_;
    MasterCore& core_;
    // By Slurm job, as two jobs on one host may each call their own GPU "0".
    std::map<std::string, Placement> placements_;
    std::map<WorkerId, std::vector<Share>> shares_;  // by each node's first worker
    Seconds started_at_ = recorder_.now();
    RunSettings settings_;
    std::map<std::string, Crowd> crowds_;  // by the space of process ids, which is a host's
};

}  // namespace gruppetto
