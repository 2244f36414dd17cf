// What a run's attempts and decisions add up to. The summary of a real run and the figures of a
// simulated one are both counted here. Nothing is kept for a worker that causes no trouble.
#pragma once

#include <set>

#include "model/facts.hpp"

namespace gruppetto {

struct Totals {
    std::uint64_t copies = 0;
    std::uint64_t copies_won = 0;
    std::uint64_t reruns = 0;
    std::uint64_t moves = 0;
    std::uint64_t refused_copies = 0;  // for want of --idempotent
    Seconds busy_seconds = 0;
    Seconds wasted_seconds = 0;
    std::set<WorkerId> flagged_workers;
    std::set<std::string> flagged_hosts;
    std::set<WorkerId> lost_workers;  // or silent to the end of a session
};

// Of the attempt's time, what went into a result, a final failure or a checkpoint.
Seconds useful_seconds(const AttemptFact& attempt);
// Whether all of it did.
bool is_useful(const AttemptFact& attempt);
bool is_refused_for_want_of_idempotent(const Decision& decision);

class TotalsCounter {
public:
    void take(const AttemptFact& attempt);
    void take(const Decision& decision);
    void end_session();

    // As if the session ended now.
    Totals totals() const;

private:
    Totals totals_;
    std::set<WorkerId> silent_;
};

}  // namespace gruppetto
