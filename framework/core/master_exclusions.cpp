#include "core/master_core.hpp"

namespace gruppetto {

bool MasterCore::exclude(WorkerId id, Seconds until, std::string reason) {
    if (!state_.workers.has(id)) return false;
    Worker& worker = state_.workers[id];
    if (worker.excluded || state_.workers.usable() <= (worker.usable() ? 1U : 0U)) return false;
    worker.excluded = true;
    state_.workers.refresh(worker);
    exclusions_.emplace(until, id);
    excluded_until_[id] = until;
    orders_.record(Decision{state_.now, Action::exclude, id, std::move(reason)});
    return true;
}

void MasterCore::readmit(WorkerId id, std::string reason) {
    const auto until = excluded_until_.extract(id);
    if (until.empty()) return;
    exclusions_.erase({until.mapped(), id});
    state_.workers[id].excluded = false;
    state_.workers.refresh(state_.workers[id]);
    orders_.record(Decision{state_.now, Action::readmit, id, std::move(reason)});
}

void MasterCore::review_exclusions() {
    while (!exclusions_.empty()) {
        const auto [until, id] = *exclusions_.begin();
        const bool needed = state_.workers.usable() == 0;
        if (!needed && until > state_.now) return;
        readmit(id, needed ? "no other worker is left" : "its exclusion has ended");
    }
}

}  // namespace gruppetto
