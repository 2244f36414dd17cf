#include "core/node_core.hpp"

#include <algorithm>
#include <utility>

namespace gruppetto {
namespace {

constexpr double periods_to_pause = 5;
// A verdict needs three readings, and a short job should get one. The interval doubles from there.
constexpr double first_probes_sooner = 5;

}  // namespace

NodeCore::NodeCore(const Timing& timing, Seconds now, TimeRunnable time_runnable,
                   double workers_per_cpu)
    : timing_(timing),
      time_runnable_(time_runnable ? std::move(time_runnable) : [] { return unknown; }),
      crowding_(std::max(workers_per_cpu, 1.0)),
      abandon_at_(now + 2 * timing.lost_after),
      last_event_(now),
      next_round_(now),
      next_heartbeat_(now),
      probe_interval_(timing.probe_period * crowding_ / first_probes_sooner),
      next_probe_(now + probe_interval_) {}

void NodeCore::add_worker(WorkerId id, WorkerDriver& driver) {
    if (workers_.count++ == 0) workers_.first = id;
    slots_.push_back({WorkerCore(timing_, driver, crowding_ > 1)});
}

// Time in which the agent did not run is no evidence against the master, and does not age its
// tasks: the whole job may have been suspended. Only the lease runs on, as the master may have.
void NodeCore::advance_to(Seconds now) {
    const Seconds pause = now - std::exchange(last_event_, now);
    if (pause < periods_to_pause * timing_.report_period) return;
    abandon_at_ += pause;
    // An agent that only had to wait its turn on a busy host was not suspended, nor were its tasks.
    if (time_runnable_() - runnable_at_round_ > pause / 2) return;
    for (Slot& slot : slots_) slot.core.skip_pause(now, pause);
}

void NodeCore::note_time_limit(const Slot& slot) {
    next_time_limit_ = std::min(next_time_limit_, slot.core.time_limit());
}

void NodeCore::receive(Seconds now, WorkerId to, const ToWorker& message) {
    advance_to(now);
    Slot& slot = slots_.at(slot_of(to));
    if (slot.missing) return slot.unread.push_back(message);
    slot.core.receive(now, message);
    note_time_limit(slot);
}

void NodeCore::renew(Seconds now, const Leases& leases) {
    advance_to(now);
    abandon_at_ = std::max(abandon_at_, std::max(now, leases.of_node.until) + timing_.lost_after);
    auto own = leases.own.begin();
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const bool has_own = own != leases.own.end() && own->worker == workers_[index];
        const Lease& lease = has_own ? own++->lease : leases.of_node;
        Slot& slot = slots_[index];
        if (slot.missing) continue;
        slot.core.renew(now, lease);
        note_time_limit(slot);
    }
}

void NodeCore::runner_ready(Seconds now, WorkerId id) {
    advance_to(now);
    Slot& slot = slots_[slot_of(id)];
    slot.core.start_next(now);
    note_time_limit(slot);
}

void NodeCore::batch_ended(Seconds now, WorkerId id, const BatchEnd& end) {
    advance_to(now);
    Slot& slot = slots_[slot_of(id)];
    slot.unsent.reset();
    slot.core.batch_ended(now, end);
    note_time_limit(slot);
}

void NodeCore::set_missing(Seconds now, WorkerId id, bool missing) {
    Slot& slot = slots_[slot_of(id)];
    if (std::exchange(slot.missing, missing) == missing || missing) return;
    for (const ToWorker& message : std::exchange(slot.unread, {})) receive(now, id, message);
    note_time_limit(slot);
}

void NodeCore::announce_again() {
    for (Slot& slot : slots_) slot.core.announce_again();
}

Seconds NodeCore::meet_new_master(Seconds now) {
    advance_to(now);
    Seconds end = now;
    for (Slot& slot : slots_) {
        if (slot.missing) {
            slot.unread.emplace_back(Recall{});
        } else {
            slot.core.meet_new_master(now);
        }
        end = std::max(end, slot.core.lease_until());
    }
    return end - now;
}

std::optional<Heartbeat> NodeCore::tick(Seconds now) {
    advance_to(now);
    if (now < next_round_) {
        if (now >= next_time_limit_) look_at_tasks(now, -never);
        return std::nullopt;
    }
    next_round_ = now + timing_.report_period;
    runnable_at_round_ = time_runnable_();
    // What falls due between two rounds is done in the nearer one.
    const Seconds due_by = now + timing_.report_period / 2;
    look_at_tasks(now, due_by);
    if (due_by >= next_probe_) probe_workers(now);
    if (due_by < next_heartbeat_) return std::nullopt;
    next_heartbeat_ = now + timing_.heartbeat_period;
    return make_heartbeat(now);
}

void NodeCore::look_at_tasks(Seconds now, Seconds due_by) {
    next_time_limit_ = never;
    for (Slot& slot : slots_) {
        if (slot.missing) continue;
        slot.core.start_next(now);
        if (slot.core.next_look() <= due_by || slot.core.time_limit() <= now) {
            if (const auto report = slot.core.look(now)) slot.unsent = report;
        }
        note_time_limit(slot);
    }
}

// Workers that share CPUs are probed less often, so that each CPU loses the same share of its time.
void NodeCore::probe_workers(Seconds now) {
    probe_interval_ = std::min(2 * probe_interval_, timing_.probe_period * crowding_);
    next_probe_ = now + probe_interval_;
    for (Slot& slot : slots_) {
        if (!slot.missing) slot.core.probe();
    }
}

Heartbeat NodeCore::make_heartbeat(Seconds now) {
    Heartbeat heartbeat{.stamp = now};
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        Slot& slot = slots_[index];
        if (slot.missing) {
            heartbeat.missing.push_back(workers_[index]);
        } else if (slot.unsent) {
            heartbeat.reports.push_back({workers_[index], *slot.unsent});
        }
        slot.unsent.reset();
    }
    return heartbeat;
}

}  // namespace gruppetto
