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
    // In its place, if the nodes have outlived the last master.
    virtual void master_replaced(const MasterCore& core) { session_started(core); }
    // What a session has left of this work. Without a journal, that is all of it.
    virtual std::vector<Work> still_to_do(const std::vector<Work>& job) { return job; }
    // For a task that it has left out: whether that has failed, or else has its result.
    virtual bool failure_stands(TaskNumber /*task*/) { return false; }
    virtual void cancelled(TaskNumber /*task*/) {}
    virtual void submitted(const std::vector<Work>& /*job*/) {}
    // Of a job that is a graph.
    virtual void released(const std::vector<Work>& /*tasks*/) {}
    virtual void committed(TaskNumber /*task*/) {}
    virtual void skipped(TaskNumber /*task*/, bool /*is_skipped*/) {}
    virtual void sent(WorkerId /*worker*/, const ToWorker& /*message*/) {}
    virtual void attempt_recorded(const AttemptFact& /*attempt*/) {}
    virtual void decision_recorded(const Decision& /*decision*/) {}
    virtual void sample_recorded(const Sample& /*sample*/) {}
    virtual void probe_recorded(const ProbeSample& /*sample*/) {}
    virtual void load_recorded(Seconds /*time*/, WorkerId /*worker*/, const HostLoad& /*load*/) {}
    virtual void adopted(const Adopt& /*order*/) {}
    virtual void after_master_event() {}

    virtual void execution_started(const Execution& /*execution*/) {}
    virtual void execution_ended(const Execution& /*execution*/, Ending /*ending*/) {}
    // Its worker is cut off as the session ends, so it really runs until its lease does.
    virtual void execution_strays(const Execution& /*execution*/, Seconds /*until*/) {}
    // The whole job stands still. That takes no simulated time, but leases run on.
    virtual void paused(Seconds /*length*/) {}
};

}  // namespace gruppetto::sim
