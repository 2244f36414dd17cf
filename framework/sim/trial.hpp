// One job on one cluster with one seed. Every policy that is tried on it meets the same luck.
#pragma once

#include <optional>
#include <set>

#include "sim/cluster.hpp"
#include "sim/detection.hpp"
#include "sim/task_model.hpp"

namespace gruppetto::sim {

struct Conditions {
    std::vector<WorkerClass> classes{};  // none: as many workers as the job had
    std::vector<FaultSpec> faults{};
    std::optional<Progress> progress{};  // none: as the job was recorded
    Seconds delay = NetworkModel{}.delay;
    std::optional<Seconds> report_period{};
    bool idempotent = true;
    double checkpoints = 0;  // in each task, evenly over its work
    Seconds checkpoint_cost = 0;
};

// Counted as `gruppetto report` counts them. All are real numbers, to be averaged over seeds.
struct Figures : Detection {
    double succeeded = 0;
    double unfinished = 0;
    double workers_lost = 0;
    Seconds makespan = 0;  // from the start, so that a probe is charged
    Seconds bound = 0;
    double copies = 0;
    double copies_won = 0;
    double reruns = 0;
    double moves = 0;
    Seconds wasted_seconds = 0;
    double energy_joules = 0;
    std::set<std::uint32_t> flagged_workers;
    std::set<std::string> flagged_hosts;
};

class Trial {
public:
    // `job` must outlive the trial. Throws UsageError.
    Trial(const Job& job, const Conditions& conditions, Slowness slowness, std::uint64_t seed);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;

    Figures run(const std::string& policy);
    const Scenario& scenario() const { return scenario_; }

private:
    Seconds earliest_end_of(const std::function<Seconds(TaskNumber)>& work_of) const;
    Seconds default_report_period(Seconds ideal_length) const;
    Seconds horizon() const;

    TaskModel tasks_;
    Cluster cluster_;
    Scenario scenario_;
    Seconds bound_ = 0;
};

}  // namespace gruppetto::sim
