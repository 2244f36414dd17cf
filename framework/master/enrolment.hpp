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

    // Both return none for an agent that is to take no tasks. It still needs leases, as a sign that
    // the master lives.
    std::optional<NodeId> enrol(int peer);
    // What would have refused the run at its start now costs only this agent.
    std::optional<NodeId> enrol_latecomer(int peer, const Hello& hello);

private:
    // What the farm has on one host.
    struct Crowd {
        double agents = 0;
        double workers = 0;
        std::set<std::uint32_t> cpus;  // that its agents may use
    };

    Welcome welcome_without_workers(const Hello& hello);

    const Plan& plan_;
    Roster& roster_;
    Recorder& recorder_;
    MasterCore& core_;
    Placement placement_;
    RunSettings settings_;
    std::map<std::string, Crowd> crowds_;  // by the space of process ids, which is a host's
};

}  // namespace gruppetto
