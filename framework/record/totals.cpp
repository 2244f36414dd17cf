#include "record/totals.hpp"

#include <cmath>

namespace gruppetto {

bool is_useful(const AttemptFact& attempt) {
    return attempt.is_final() || attempt.outcome == Outcome::saved;
}

Seconds useful_seconds(const AttemptFact& attempt) {
    return is_useful(attempt) ? attempt.seconds()
                              : std::fmin(std::fmax(attempt.kept_seconds, 0), attempt.seconds());
}

bool is_refused_for_want_of_idempotent(const Decision& decision) {
    return decision.action == Action::refuse && decision.refusal == Refusal::not_idempotent;
}

void TotalsCounter::take(const AttemptFact& attempt) {
    totals_.busy_seconds += attempt.seconds();
    totals_.wasted_seconds += attempt.seconds() - useful_seconds(attempt);
    if (attempt.outcome == Outcome::succeeded && attempt.copy) ++totals_.copies_won;
}

void TotalsCounter::take(const Decision& decision) {
    switch (decision.action) {
        case Action::copy:
            ++totals_.copies;
            break;
        case Action::rerun:
            ++totals_.reruns;
            break;
        case Action::move:
            ++totals_.moves;
            break;
        case Action::refuse:
            if (is_refused_for_want_of_idempotent(decision)) ++totals_.refused_copies;
            break;
        case Action::flag:
            totals_.flagged_workers.insert(decision.worker);
            break;
        case Action::flag_host:
            totals_.flagged_hosts.insert(decision.reason);
            break;
        case Action::silent:
            silent_.insert(decision.worker);
            break;
        case Action::rejoin:
        case Action::restart:
        case Action::leave:
            silent_.erase(decision.worker);
            break;
        case Action::lost:
            totals_.lost_workers.insert(decision.worker);
            break;
        default:
            break;
    }
}

void TotalsCounter::end_session() {
    totals_.lost_workers.merge(silent_);
    silent_.clear();
}

Totals TotalsCounter::totals() const {
    Totals totals = totals_;
    totals.lost_workers.insert(silent_.begin(), silent_.end());
    return totals;
}

}  // namespace gruppetto
