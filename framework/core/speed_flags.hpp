// Flags slow workers and hosts under every policy, by their Im, their probes and their finished
// tasks, and notes tasks that are overdue. What is done about them is up to the policy.
//
// A flag turns only on readings that agree for a while. An idle worker gives no readings and a
// flagged one gets no copies, so a flag that nothing renews expires.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/finished_tasks.hpp"
#include "core/hardware_peers.hpp"
#include "core/orders.hpp"
#include "core/probe_speeds.hpp"
#include "core/slow_hosts.hpp"

namespace gruppetto {

class SpeedFlags {
public:
    SpeedFlags(FarmState& state, Orders& orders) : state_(state), orders_(orders) {}

    // The attempt holds the new report.
    void judge_report(Attempt& attempt);
    // For a speed that a worker has pooled over tasks too short to report on; may be unmeasured.
    void judge_short_tasks(WorkerId id, StepId step, Speed speed);
    void note_probe(WorkerId id, const Probe& probe) { probes_.note(id, probe); }
    void note_finished(const Attempt& attempt, const Ended& ended) {
        finished_.note(attempt, ended);
    }
    // Forgets the worker's Im.
    void acquit(WorkerId id, std::string_view reason);
    // Compares hosts, and lets stale flags expire. Due once a heartbeat period.
    void review();
    // Due when first tasks are about to be placed by the probes.
    void review_probes() { follow(probes_.review()); }
    void review_probes_if_due() {
        if (probes_.has_news()) review_probes();
    }
    // Due at the end of a run, so that its last tasks count.
    void review_finished_tasks() { follow(finished_.review(true)); }

private:
    struct HostFlag {
        bool slow = false;
        Streak contrary;
        Seconds rated_at = -never;
    };

    void rate(WorkerId id, StepId step, Speed speed);
    void check_if_overdue(Attempt& attempt);
    bool turns(Streak& streak, bool contrary) const;
    bool is_stale(const Worker& worker) const;
    void clear_outlier(Worker& worker, std::string_view reason);
    void review_unequal_hardware();
    void follow(const HostVerdict& verdict);
    void follow(const std::vector<Verdict>& verdicts);
    void name_host_if_slow(const Verdict& verdict);
    void mark_workers(std::size_t host, std::string_view reason, const Evidence& evidence);
    void update_flag(Worker& worker, std::string_view reason);
    void record_flag(const Worker& worker, std::string_view reason);

    FarmState& state_;
    Orders& orders_;
    ProbeSpeeds probes_{state_, orders_};
    FinishedTasks finished_{state_};
    HardwarePeers hardware_{state_};
    std::set<WorkerId> outliers_;
    std::set<HostId> slow_apart_from_im_;
    std::vector<HostFlag> hosts_;  // as Nodes::hosts()
};

}  // namespace gruppetto
