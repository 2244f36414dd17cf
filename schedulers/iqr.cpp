// Gives each overdue task, and each task of a low outlier, one second attempt on the fastest idle
// healthy worker. A task that checkpoints is moved there instead, unless it is overdue. Queued
// tasks go first, so this acts in a job's tail.
#include "policies.hpp"

namespace gruppetto {
namespace {

class IqrPolicy : public Policy {
public:
    explicit IqrPolicy(const PolicyArguments& arguments)
        : action_(arguments.choice("action", {"copy", "rerun"}) == "copy" ? Action::copy
                                                                          : Action::rerun),
          settings_{arguments.number("k", 0, 100), arguments.number("margin", 0, 1),
                    arguments.number("stall", 1, 1e9), arguments.number("host", 1, 1e9)} {}

    OutlierSettings outlier_settings() const override { return settings_; }

    void consider(const FarmState& state, Proposals& core) override {
        for (auto next = state.attempts.stragglers().begin();
             next != state.attempts.stragglers().end();) {
            const Attempt& attempt = state.attempts[*next++];
            const WorkerId target = state.backup_target(attempt);
            if (target == WorkerId::none) return;
            const Worker& worker = state.workers[attempt.worker];
            if (worker.flagged() && !attempt.overdue && state.can_move(attempt)) {
                core.propose(
                    {Action::move, attempt.id, target, "its worker is slow", worker.evidence});
            } else if (worker.flagged()) {
                core.propose({action_, attempt.id, target, "its worker is slow", worker.evidence});
            } else if (attempt.overdue) {
                core.propose({action_, attempt.id, target,
                              attempt.stalled ? "it has stalled" : "it is overdue",
                              *attempt.overdue});
            }
        }
    }

private:
    Action action_;
    OutlierSettings settings_;
};

}  // namespace

PolicyInfo iqr_policy() {
    return {"iqr",
            "a second attempt for tasks that are overdue or whose worker is a low outlier",
            {{"action", "copy", "copy races the two attempts; rerun cancels the first"},
             {"k", "1.5", "IQRs between a quartile and its fence"},
             {"margin", "0.2", "least distance of a fence from the median, as a share of it"},
             {"stall", "3", "times the usual wait for progress after which a task is overdue"},
             {"host", "1.5", "times slower than the middle host that a slow host is at least"}},
            construct<IqrPolicy>};
}

}  // namespace gruppetto
