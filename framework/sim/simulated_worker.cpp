#include "sim/simulated_worker.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/capacity.hpp"
#include "sim/simulated_node.hpp"

namespace gruppetto::sim {
namespace {

// Of the logarithm of a reading. Real ones on a virtual machine scatter as much.
constexpr double probe_noise = 0.04;

}  // namespace

SimulatedWorker::SimulatedWorker(SimulatedNode& node, WorkerId id, std::vector<Outage> outages,
                                 bool long_probe)
    : node_(node),
      world_(node.world()),
      id_(id),
      outages_(std::move(outages)),
      dies_at_(time_of_death(outages_)),
      long_probe_(long_probe),
      probe_ends_at_(world_.now + (long_probe ? Probe::long_length : Probe::first_length)),
      runner_(world_.scenario, id, world_.observer, long_probe ? probe_ends_at_ : world_.now) {
    wake_at_ = world_.now;
    world_.agenda.add_alarm(wake_at_, {node.id(), id});
}

bool SimulatedWorker::is_missing() const {
    const Seconds now = world_.now;
    return now >= dies_at_ || first_time_without(Outage::Kind::freeze, outages_, now) > now;
}

Seconds SimulatedWorker::next_outage_change() const {
    Seconds next = never;
    for (const Outage& outage : outages_) {
        for (const Seconds change : {outage.from, outage.until}) {
            if (change > world_.now) next = std::min(next, change);
        }
    }
    return next;
}

void SimulatedWorker::receive(const ToWorker& message) {
    runner_.advance(world_.now);
    node_.core().receive(node_.local(world_.now), id_, message);
    plan_wake();
}

void SimulatedWorker::wake() {
    const Seconds now = world_.now;
    if (now != wake_at_) return;
    wake_at_ = never;
    runner_.advance(now);
    if (now >= dies_at_) runner_.kill(now);
    const Seconds agent_runs_at = node_.thaws_at(now);
    if (agent_runs_at == now) serve();
    plan_wake();
    if (agent_runs_at > now && agent_runs_at < wake_at_) {
        wake_at_ = agent_runs_at;
        world_.agenda.add_alarm(wake_at_, {node_.id(), id_});
    }
}

// What the agent does when it finds that something has changed in this slot.
void SimulatedWorker::serve() {
    NodeCore& core = node_.core();
    const Seconds now = node_.local(world_.now);
    core.set_missing(now, id_, is_missing());
    if (is_missing()) return;
    if (world_.now >= probe_ends_at_) {
        send(reading());
        probe_ends_at_ = never;
    }
    bool halted = false;
    if (auto state = runner_.take_state(halted)) {
        state->attempt = attempt_;
        send(*state);
        if (halted) core.halted(id_);
    }
    if (runner_.has_ended()) {
        BatchEnd end = runner_.take_end();
        end.last = on_local_clock(end.last);
        core.batch_ended(now, id_, end);
    }
    core.runner_ready(now, id_);
}

Probe SimulatedWorker::reading() const {
    const WorkerModel& model = world_.scenario.workers[number_of(id_) - 1];
    const double speed = processor_speed(model, world_.now);
    if (long_probe_ && probe_ends_at_ != never) {
        const TimeSpent spent =
            time_spent(model, probe_ends_at_ - Probe::long_length, probe_ends_at_);
        return {speed, speed, 1 - spent.denied / Probe::long_length};
    }
    Draws draws{world_.scenario.seed, draws_for::probe, number_of(id_),
                std::bit_cast<std::uint64_t>(world_.now)};
    return {speed * std::exp(probe_noise * draws.normal()), speed};
}

void SimulatedWorker::probe() {
    if (probe_ends_at_ == never) send(reading());
}

void SimulatedWorker::die() {
    runner_.kill(world_.now);
}

void SimulatedWorker::plan_wake() {
    const Seconds now = world_.now;
    if (runner_.kills_node()) node_.crash();
    if (runner_.kills_worker()) dies_at_ = now;
    const bool waits_for_agent = (runner_.has_ended() || runner_.has_state()) && !is_missing();
    Seconds next = std::min(runner_.next_change(now), next_outage_change());
    if (waits_for_agent) next = std::min(next, node_.thaws_at(now));
    if (probe_ends_at_ > now) next = std::min(next, probe_ends_at_);
    if (next < now || runner_.kills_worker()) next = now;
    if (next >= wake_at_) return;
    wake_at_ = next;
    world_.agenda.add_alarm(next, {node_.id(), id_});
}

void SimulatedWorker::send(const ToMaster& message) {
    node_.send(id_, message);
}

void SimulatedWorker::hold_lease(Seconds until) {
    runner_.hold_lease(node_.true_time(until));
}

void SimulatedWorker::start(const Assign& batch) {
    const double share =
        batch.continues ? world_.starting_states.at(batch.attempt).saved.points : 0;
    attempt_ = batch.attempt;
    runner_.start(world_.now, batch, share, world_.folder_of(batch.attempt));
    plan_wake();
}

void SimulatedWorker::ask_for_state(bool halt) {
    runner_.ask_for_state(world_.now, halt);
    plan_wake();
}

void SimulatedWorker::stop() {
    runner_.stop(world_.now);
    plan_wake();
}

Observation SimulatedWorker::on_local_clock(Observation seen) const {
    seen.task_start = node_.local(seen.task_start);
    seen.moved_at = node_.local(seen.moved_at);
    return seen;
}

}  // namespace gruppetto::sim
