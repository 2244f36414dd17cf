#include "core/departures.hpp"

#include <algorithm>

namespace gruppetto {
namespace {

Seconds time_to_halt(const Timing& timing) {
    return 2 * timing.heartbeat_period;
}

// Last first, or the worker would start the next as it stops one.
std::vector<AttemptId> in_order_of_stopping(const Worker& worker) {
    return {worker.attempts.rbegin(), worker.attempts.rend()};
}

}  // namespace

Seconds Departures::time_to_stop() const {
    // Enough for a task that ignores TERM to get KILL.
    constexpr Seconds time_to_kill = 1.1;
    return time_to_halt(state_.settings.timing) + time_to_kill + state_.settings.grace;
}

void Departures::drain(const Worker& worker) {
    if (worker.contact != Contact::heard || worker.attempts.empty()) return;
    orders_.emplace_back(Tell{worker.id, Recall{}});
    halt_at_checkpoint(worker);
}

// A task shows only by its first checkpoint that it has any, which may be after the drain began.
void Departures::halt_at_checkpoint(const Worker& worker) {
    if (worker.attempts.empty()) return;
    Attempt& running = state_.attempts[worker.attempts.front()];
    if (state_.can_move(running)) mover_.halt(running, never);
}

void Departures::stop(Attempt& attempt) {
    if (!attempt.is_live()) return;
    if (attempt.report && attempt.report->checkpoints) {
        mover_.halt(attempt, time_to_halt(state_.settings.timing));
    } else {
        orders_.emplace_back(Tell{attempt.worker, Cancel{attempt.id}});
    }
}

void Departures::drain_all() {
    all_drain_ = true;
    for (const Worker& worker : state_.workers.all()) drain(worker);
}

void Departures::stop_all() {
    for (const Worker& worker : state_.workers.all()) {
        for (const AttemptId id : in_order_of_stopping(worker)) {
            if (worker.contact == Contact::heard) {
                stop(state_.attempts[id]);
            } else {
                outcomes_.write_off(state_.attempts[id], Outcome::interrupted);
            }
        }
    }
}

void Departures::begin(NodeId id, RunPhase phase, std::string reason) {
    if (state_.nodes[id].phase >= phase) return;
    state_.nodes.set_phase(id, phase);
    for (const WorkerId worker : state_.nodes[id].workers) {
        state_.workers.change(worker, [](Worker& changed) { changed.leaving = true; });
        if (phase == RunPhase::draining) drain(state_.workers[worker]);
    }
    Departure& departure = under_way_[id];
    departure.reason = std::move(reason);
    go_on(id, departure);
}

bool Departures::is_any_stopping() const {
    return std::ranges::any_of(under_way_, [this](const auto& departure) {
        const Node& node = state_.nodes[departure.first];
        return node.phase == RunPhase::stopping && node.lease.contact == Contact::heard;
    });
}

void Departures::review() {
    for (std::uint32_t index = 0; index < state_.nodes.all().size(); ++index)
        check_time(NodeId{index});
    if (all_drain_ && state_.phase == RunPhase::draining) {
        for (const Worker& worker : state_.workers.all()) halt_at_checkpoint(worker);
    }
    for (auto& [id, departure] : under_way_) go_on(id, departure);
    std::erase_if(under_way_, [this](const auto& departure) {
        return state_.nodes[departure.first].phase == RunPhase::closed;
    });
}

// Workers that were short of time get a new look, as the queue or the estimates may have changed.
void Departures::check_time(NodeId id) {
    const Node& node = state_.nodes[id];
    if (node.phase >= RunPhase::stopping) return;
    if (state_.now >= node.deadline) return begin(id, RunPhase::stopping, "its time is up");
    if (!node.has_had_deadline) return;
    bool is_of_use = false;
    for (const WorkerId worker : node.workers) {
        state_.workers.change(worker, [&](Worker& changed) {
            const bool was_short = std::exchange(changed.short_of_time, false);
            is_of_use = is_of_use || !changed.attempts.empty() ||
                        (!was_short && changed.contact != Contact::lost);
        });
    }
    if (!is_of_use && node.lease.contact == Contact::heard)
        begin(id, RunPhase::draining,
              "the waiting tasks would not end in the time that it has left");
}

// The attempts of a silent worker stay open until it answers or is lost, as they may be running.
void Departures::go_on(NodeId id, Departure& departure) {
    const Node& node = state_.nodes[id];
    bool is_done = node.lease.contact == Contact::heard;
    for (const WorkerId number : node.workers) {
        const Worker& worker = state_.workers[number];
        is_done = is_done && worker.attempts.empty();
        if (node.phase == RunPhase::draining) halt_at_checkpoint(worker);
        if (node.phase != RunPhase::stopping || worker.contact != Contact::heard) continue;
        for (const AttemptId attempt : in_order_of_stopping(worker)) {
            if (departure.told.insert(attempt).second) stop(state_.attempts[attempt]);
        }
    }
    if (is_done && !node.has_offer) send_off(id, departure.reason);
}

void Departures::send_off(NodeId id, const std::string& reason) {
    state_.nodes.set_phase(id, RunPhase::closed);
    for (const WorkerId worker : state_.nodes[id].workers) {
        state_.workers.change(worker, [](Worker& changed) { changed.contact = Contact::lost; });
        state_.baselines.forget(worker);
        orders_.emplace_back(Decision{state_.now, Action::leave, worker, reason});
    }
    orders_.emplace_back(SendOff{id});
}

}  // namespace gruppetto
