#include "sim/simulated_node.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "sim/capacity.hpp"

namespace gruppetto::sim {
namespace {

constexpr double heartbeats_between_loads = 10;

}  // namespace

SimulatedNode::SimulatedNode(World& world, NodeId id, const NodeModel& model, WorkerId first,
                             bool long_probe)
    : world_(world),
      id_(id),
      model_(model),
      first_(first),
      outages_(model.outages),
      inbound_{{world.scenario.seed, number_of(first), 0}},
      outbound_{{world.scenario.seed, number_of(first), 1}},
      core_(world.scenario.settings.timing, local(world.now)) {
    const auto is_past = [&](const Outage& outage) { return outage.from < world.now; };
    for (std::uint32_t index = 0; index < model.workers; ++index) {
        const WorkerId worker{number_of(first) + index};
        std::vector<Outage> own;
        for (const Outage& outage : world.scenario.workers[number_of(worker) - 1].outages) {
            const bool hits_agent = model.workers == 1 || outage.kind == Outage::Kind::cut;
            (hits_agent ? outages_ : own).push_back(outage);
        }
        std::erase_if(own, is_past);
        core_.add_worker(worker, workers_.emplace_back(*this, worker, std::move(own), long_probe));
    }
    std::erase_if(outages_, is_past);
    std::ranges::stable_sort(outages_, {}, &Outage::from);
    dies_at_ = time_of_death(outages_);
    plan_wake();
}

void SimulatedNode::mail(Lanes& lanes, const std::vector<Outage>& receiver, Letter letter) {
    const NetworkModel& network = world_.scenario.network;
    const Seconds punctual = world_.now + network.delay;
    Seconds time = punctual;
    if (network.late_share > 0 && time < network.punctual_from &&
        lanes.draws.chance(network.late_share)) {
        time += lanes.draws.between(0, network.latest);
    }
    time = first_time_without(Outage::Kind::cut, outages_, time);
    time = first_time_without(Outage::Kind::freeze, receiver, time);
    const bool urgent = std::holds_alternative<Leases>(letter.message) ||
                        std::holds_alternative<Heartbeat>(letter.message);
    Seconds& last = lanes.last_arrival[urgent ? 1 : 0];
    last = std::max(last, time);
    if (last == punctual) {
        world_.agenda.add_punctual(last, std::move(letter));
    } else {
        world_.agenda.add_late(last, std::move(letter));
    }
}

void SimulatedNode::post(Letter letter) {
    letter.session = world_.session;
    mail(inbound_, outages_, std::move(letter));
}

void SimulatedNode::send(WorkerId worker, const ToMaster& message) {
    Letter letter{id_, worker, message};
    if (keeps_answers_ && is_answer(message)) ledger_.note(letter, &message);
    if (!awaits_go_on_) mail_to_master(std::move(letter));
}

bool SimulatedNode::can_be_reached() const {
    const Seconds now = world_.now;
    return !dead_ && now < dies_at_ && thaws_at(now) == now &&
           first_time_without(Outage::Kind::cut, outages_, now) == now;
}

Offer SimulatedNode::turn_to_new_master() {
    const Seconds now = local(world_.now);
    session_ = world_.session;
    awaits_go_on_ = true;
    for (SimulatedWorker& worker : workers_) worker.catch_up();
    Offer offer{.attempts = {}, .lease_left = core_.meet_new_master(now)};
    for (const auto& [id, held] : ledger_.held()) offer.attempts.push_back(held.as_of(now));
    return offer;
}

void SimulatedNode::mail_to_master(Letter letter) {
    letter.session = session_;
    mail(outbound_, world_.scenario.master_freezes, std::move(letter));
}

void SimulatedNode::receive(const Letter& letter) {
    if (dead_ || letter.session != session_) return;
    std::visit(Overloaded{[&](const Leases& leases) { core_.renew(local(world_.now), leases); },
                          [&](const ToWorker& message) {
                              const auto* assign = std::get_if<Assign>(&message);
                              if (assign != nullptr && keeps_answers_)
                                  ledger_.hold({letter.worker, *assign, local(world_.now)});
                              worker(letter.worker).receive(message);
                          },
                          [&](const Confirmed& confirmed) {
                              for (std::uint64_t count = 0; count < confirmed.answers; ++count)
                                  ledger_.confirm();
                          },
                          [&](const GoOn&) {
                              awaits_go_on_ = false;
                              for (const auto& entry : ledger_.unconfirmed())
                                  mail_to_master(entry.answer);
                              core_.announce_again();
                          },
                          [&](const Dismiss&) {
                              was_dismissed_ = true;
                              die();
                          },
                          [](const auto&) {}},
               letter.message);
    plan_wake();
}

void SimulatedNode::wake(WorkerId worker) {
    if (dead_) return;
    if (worker != WorkerId::none) {
        this->worker(worker).wake();
    } else if (world_.now == wake_at_) {
        wake_at_ = never;
        if (world_.now >= dies_at_) return die();
        if (thaws_at(world_.now) == world_.now) work();
    }
    plan_wake();
}

// A host has a core for each worker. Its memory, disks and network are not simulated.
void SimulatedNode::send_load_if_due() {
    if (on_host_.empty() || world_.now < load_due_at_) return;
    load_due_at_ =
        world_.now + heartbeats_between_loads * world_.scenario.settings.timing.heartbeat_period;
    double own = 0;
    double cores = 0;
    for (const SimulatedNode* node : on_host_) {
        for (const SimulatedWorker& worker : node->workers_) own += worker.cpu_wanted();
        cores += node->model_.workers;
    }
    const double wanted =
        strangers_share(world_.scenario.workers[number_of(first_) - 1], world_.now) + own / cores;
    mail_to_master({id_, first_,
                    HostLoad{.cpu_use = static_cast<float>(std::min(wanted, 1.0)),
                             .load = static_cast<float>(wanted)}});
}

void SimulatedNode::work() {
    send_load_if_due();
    if (auto heartbeat = core_.tick(local(world_.now)))
        mail_to_master({id_, WorkerId::none, std::move(*heartbeat)});
    has_given_up_ = core_.abandoned();
    if (has_given_up_) die();
}

void SimulatedNode::crash() {
    dies_at_ = world_.now;
    plan_wake();
}

void SimulatedNode::die() {
    dead_ = true;
    for (SimulatedWorker& worker : workers_) worker.die();
}

void SimulatedNode::end_with_session() {
    if (dead_) return;
    if (first_time_without(Outage::Kind::cut, outages_, world_.now) > world_.now) {
        for (const SimulatedWorker& worker : workers_) worker.leave_running();
    }
    die();
}

void SimulatedNode::plan_wake() {
    const Seconds now = world_.now;
    const Seconds due = thaws_at(std::max(now, true_time(core_.next_tick())));
    const Seconds next = std::max(now, std::min(due, dies_at_));
    if (next >= wake_at_) return;
    wake_at_ = next;
    world_.agenda.add_alarm(next, {id_, WorkerId::none});
}

// A little late, so that rounding cannot wake the agent before its own clock says so.
Seconds SimulatedNode::true_time(Seconds local_time) const {
    return (local_time - world_.paused_for - model_.clock_offset) / model_.clock_rate + 1e-8;
}

}  // namespace gruppetto::sim
