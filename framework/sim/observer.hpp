#pragma once

#include "core/master_core.hpp"
#include "sim/scenario.hpp"

namespace gruppetto::sim {

// Watches a simulation: what the master records, and what really happens on the workers.
class Observer {
public:
    virtual ~Observer() = default;

    // `core` lives until the session ends.
    virtual void session_started(const MasterCore& /*core*/) {}
    virtual void submitted(const std::vector<Work>& /*job*/) {}
    virtual void sent(WorkerId /*worker*/, const ToWorker& /*message*/) {}
    virtual void attempt_recorded(const AttemptFact& /*attempt*/) {}
    virtual void decision_recorded(const Decision& /*decision*/) {}
    virtual void sample_recorded(const Sample& /*sample*/) {}
    virtual void load_recorded(Seconds /*time*/, WorkerId /*worker*/, const HostLoad& /*load*/) {}
    virtual void after_master_event() {}

    virtual void execution_started(const Execution& /*execution*/) {}
    virtual void execution_ended(const Execution& /*execution*/, Ending /*ending*/) {}
};

}  // namespace gruppetto::sim
