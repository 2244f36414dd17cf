// A task was slow if a second attempt overtook or replaced it, or if it ended on a flagged worker.
#include "blacklist.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace gruppetto {
namespace {

class Blacklisting : public Policy {
public:
    Blacklisting(std::unique_ptr<Policy> policy, double faults, Seconds interval)
        : policy_(std::move(policy)), faults_(faults), interval_(interval) {}

    OutlierSettings outlier_settings() const override { return policy_->outlier_settings(); }
    bool wants_long_probe() const override { return policy_->wants_long_probe(); }
    bool waits_for_probes() const override { return policy_->waits_for_probes(); }
    void reported(const Attempt& attempt) override { policy_->reported(attempt); }
    void save_history() const override { policy_->save_history(); }
    void submitted(const FarmState& state, std::vector<Work>& job, Proposals& core) override {
        policy_->submitted(state, job, core);
    }

    void ended(const FarmState& state, const Attempt& attempt, const AttemptFact& fact) override {
        policy_->ended(state, attempt, fact);
        const bool succeeded = fact.outcome == Outcome::succeeded;
        const bool beaten = fact.outcome == Outcome::cancelled && !fact.copy;
        Record& record = records_[fact.worker];
        if (!beaten && !(succeeded && state.workers[fact.worker].flagged())) {
            if (succeeded) record.faults = 0;
        } else if (++record.faults >= faults_) {
            const Seconds first =
                interval_ > 0
                    ? interval_
                    : 10 * std::fmin(state.typical_seconds(attempt.work), fact.end - fact.start);
            record = {0, std::max(first, 2 * record.interval)};
            due_.push_back(fact.worker);
        }
    }

    void tick(const FarmState& state, Proposals& core) override {
        exclude_due(state, core);
        policy_->tick(state, core);
    }
    void before_dispatch(const FarmState& state, Proposals& core) override {
        exclude_due(state, core);
        policy_->before_dispatch(state, core);
    }
    void consider(const FarmState& state, Proposals& core) override {
        exclude_due(state, core);
        policy_->consider(state, core);
    }

private:
    struct Record {
        double faults = 0;
        Seconds interval = 0;
    };

    void exclude_due(const FarmState& state, Proposals& core) {
        for (; !due_.empty(); due_.pop_back()) {
            const Seconds interval = records_[due_.back()].interval;
            core.exclude(due_.back(), state.now + interval,
                         fmt::format("it is blacklisted for {}", format_duration(interval)));
        }
    }

    std::unique_ptr<Policy> policy_;
    double faults_;
    Seconds interval_;
    std::map<WorkerId, Record> records_;
    std::vector<WorkerId> due_;
};

}  // namespace

std::unique_ptr<Policy> with_blacklist(std::unique_ptr<Policy> policy, double faults,
                                       Seconds interval) {
    return std::make_unique<Blacklisting>(std::move(policy), faults, interval);
}

}  // namespace gruppetto
