// Every way in which an attempt ends: its worker answers for it, another attempt wins, or its
// worker falls silent. Each puts the attempt on record, and its unfinished tasks back in the
// backlog.
#pragma once

#include <map>

#include "core/failing_workers.hpp"
#include "core/mover.hpp"
#include "core/policy.hpp"

namespace gruppetto {

class Outcomes {
public:
    Outcomes(FarmState& state, Orders& orders, Policy& policy, Mover& mover,
             FailingWorkers& failing)
        : state_(state), orders_(orders), policy_(policy), mover_(mover), failing_(failing) {}

    // Whether the message is about the attempt's next tasks, as it has to be.
    static bool fits(const Attempt& attempt, const Ended& ended);
    // These two may close the attempt.
    void ended(Attempt& attempt, const Ended& ended, bool lost_a_node = false);
    void returned(Attempt& attempt, const Returned& returned);

    // Its result no longer counts. It is closed at once if its worker is silent.
    void cancel(Attempt& attempt, std::string reason);
    // Closes an attempt without its worker's answer. That costs its tasks no retry.
    void write_off(Attempt& attempt, Outcome outcome);
    // A short silence starts copies where tasks allow them, which is cheap to be wrong about. A
    // long one gives the work to others.
    void contact_changed(const ContactChange& change);
    // A lost worker has a new agent. The old one was killed, or else had given up on the master.
    void restarted(WorkerId id, bool was_killed);

    bool has_failed_fast() const { return failed_fast_; }
    // A task has its result, or has used up an attempt.
    bool made_progress() const { return made_progress_; }
    // Until when an attempt that was written off may go on running.
    Seconds strays_end() const { return strays_end_; }

private:
    AttemptFact fact_about(const Attempt& attempt, Outcome outcome) const;
    void win(const Attempt& attempt);
    // Both return whether the task runs again.
    bool put_back_with_more_memory(const Attempt& attempt, Work work);
    bool put_back_after_loss(const Attempt& attempt, Work work);
    // `is_over` if its processes are surely gone.
    void close(Attempt& attempt, bool is_over);
    // Returns whether the task has failed for good.
    bool fail_or_put_back(const Attempt& attempt, const Work& work, bool failed);
    void update_checkpoint(const Attempt& attempt, const AttemptFact& fact, bool is_over);
    void record(const Attempt& attempt, const AttemptFact& fact);

    void rejoin(const Worker& worker);
    void fall_silent(const Worker& worker);
    void lose(const Worker& worker, bool agent_has_ended);

    FarmState& state_;
    Orders& orders_;
    Policy& policy_;
    Mover& mover_;
    FailingWorkers& failing_;
    // They wait until the worker answers again, as sending to a silent rank slows MPI for all.
    std::map<WorkerId, std::vector<AttemptId>> unsent_cancels_;
    bool failed_fast_ = false;
    bool made_progress_ = false;
    Seconds strays_end_ = -never;
};

}  // namespace gruppetto
