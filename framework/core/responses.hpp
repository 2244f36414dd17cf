// Carries out what policies propose about stragglers, once it is vetted, and copies the tasks of
// silent workers under every policy.
#pragma once

#include "core/outcomes.hpp"
#include "core/speed_flags.hpp"

namespace gruppetto {

class Responses : public Proposals {
public:
    Responses(FarmState& state, Orders& orders, Dispatcher& dispatcher, Mover& mover,
              Outcomes& outcomes, SpeedFlags& flags)
        : state_(state),
          orders_(orders),
          dispatcher_(dispatcher),
          mover_(mover),
          outcomes_(outcomes),
          flags_(flags) {}

    bool propose(const Proposal& proposal) override;
    bool withdraw(AttemptId id, std::string reason, Blame blame) override;
    bool exclude(WorkerId id, Seconds until, std::string reason) override;
    void readmit(WorkerId id, std::string reason) override;
    bool place(std::size_t range, WorkerId id) override { return dispatcher_.place(range, id); }
    bool place_last(WorkerId id) override { return dispatcher_.place_last(id); }
    bool place_ahead(WorkerId id, std::uint64_t passed) override {
        return dispatcher_.place_ahead(id, passed);
    }
    void alert(const Attempt& attempt, std::string reason) override;

    void copy_silent_attempts();
    // Readmits the workers whose time is up, or who are needed.
    void end_hold_outs(HoldOut how);

private:
    void refuse(Attempt& attempt, const Proposal& proposal, Refusal refusal);
    void rerun_from_queue(Attempt& attempt, const Proposal& proposal);
    void start_backup(Attempt& attempt, const Proposal& proposal);
    Decision decision_on(const Attempt& attempt, const Proposal& proposal) const;

    FarmState& state_;
    Orders& orders_;
    Dispatcher& dispatcher_;
    Mover& mover_;
    Outcomes& outcomes_;
    SpeedFlags& flags_;
};

}  // namespace gruppetto
