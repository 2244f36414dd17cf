#include "core/workers.hpp"

namespace gruppetto {

void Workers::enrol(WorkerId id, NodeId node, HostId host, PoolId pool) {
    if (number_of(id) >= workers_.size()) workers_.resize(number_of(id) + 1);
    Worker& worker = workers_[number_of(id)];
    worker.id = id;
    worker.node = node;
    worker.host = host;
    worker.pool = pool;
    worker.contact = Contact::heard;
    ++enrolled_;
}

bool Workers::has(WorkerId id) const {
    return number_of(id) < workers_.size() && (*this)[id].contact != Contact::absent;
}

void Workers::relist(const Listing& before, const Listing& after) {
    if (before.usable) --usable_by_result_[static_cast<std::size_t>(before.result)];
    if (before.idle) idle_.erase(before.key);
    if (before.idle_on_trial) idle_on_trial_.erase(before.key.id);
    if (before.lost) --lost_;
    if (after.usable) ++usable_by_result_[static_cast<std::size_t>(after.result)];
    if (after.idle) idle_.insert(after.key);
    if (after.idle_on_trial) idle_on_trial_.insert(after.key.id);
    if (after.lost) ++lost_;
}

void Workers::hold_out(WorkerId id, HoldOut how, Seconds until) {
    const auto index = static_cast<std::size_t>(how);
    held_out_[index].by_end.emplace(until, id);
    held_out_[index].ends[id] = until;
    change(id, [&](Worker& worker) { worker.held_out[index] = true; });
}

bool Workers::readmit(WorkerId id, HoldOut how) {
    const auto index = static_cast<std::size_t>(how);
    const auto end = held_out_[index].ends.extract(id);
    if (end.empty()) return false;
    held_out_[index].by_end.erase({end.mapped(), id});
    change(id, [&](Worker& worker) { worker.held_out[index] = false; });
    return true;
}

std::optional<WorkerId> Workers::due_back(HoldOut how, Seconds now) const {
    const auto& by_end = held_out_[static_cast<std::size_t>(how)].by_end;
    if (by_end.empty() || (by_end.begin()->first > now && usable() > 0)) return std::nullopt;
    return by_end.begin()->second;
}

}  // namespace gruppetto
