// Watches a simulation, and counts its figures.
#pragma once

#include "sim/observer.hpp"
#include "sim/trial.hpp"

namespace gruppetto::sim {

class Tally : public Observer {
public:
    Tally(const TaskModel& tasks, const Cluster& cluster)
        : tasks_(tasks), cluster_(cluster), first_attempts_(tasks.count() + 1) {}

    Figures figures(Seconds makespan) const;

private:
    struct FirstAttempt {
        Seconds start = never;
        Seconds unmitigated = unknown;  // stays so where its worker is gone before its end
        Seconds flagged_at = never;
    };

    void attempt_recorded(const AttemptFact& attempt) override;
    void decision_recorded(const Decision& decision) override;
    void execution_started(const Execution& execution) override;
    std::vector<Suspect> suspects() const;

    const TaskModel& tasks_;
    const Cluster& cluster_;
    Figures counted_;
    std::vector<FirstAttempt> first_attempts_;  // by task
    std::set<WorkerId> silent_;
    std::set<WorkerId> lost_;
};

}  // namespace gruppetto::sim
