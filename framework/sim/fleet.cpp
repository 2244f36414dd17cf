#include "sim/fleet.hpp"

namespace gruppetto::sim {

Fleet::Fleet(World world) : world_(std::move(world)), needs_ticks_(world_.scenario.is_campaign()) {
    static const NodeModel only_worker;
    const Scenario& scenario = world_.scenario;
    for (std::uint32_t first = 1; first <= scenario.workers.size();) {
        const std::size_t index = members_.size();
        const NodeModel& model =
            index < scenario.nodes.size() ? scenario.nodes[index] : only_worker;
        members_.push_back({&model, WorkerId{first}});
        needs_ticks_ = needs_ticks_ || model.restarts_after != never;
        first += model.workers;
    }
}

void Fleet::serve(MasterCore& core, Schedule schedule) {
    core_ = &core;
    schedule_ = std::move(schedule);
    if (has_strays_) pass_on_strays();
    for (Member& member : members_) {
        if (member.agent) {
            send_on_its_way(member, member.model->finds_new_master_after);
        } else if (member.model->joins_after > 0) {
            send_on_its_way(member, member.model->joins_after);
        } else {
            start_agent(member);
            enrol(member);
        }
    }
}

void Fleet::send_on_its_way(Member& member, Seconds delay) {
    member.is_on_its_way = true;
    schedule_(world_.now + delay, [this, &member] { arrive(member); });
}

void Fleet::arrive(Member& member) {
    constexpr Seconds between_tries = 0.1;
    member.is_on_its_way = false;
    if (core_->state().phase >= RunPhase::stopping) return;
    SimulatedNode* const old = member.agent ? &agent(*member.agent) : nullptr;
    if (old != nullptr && !old->is_dead()) {
        if (!old->can_be_reached()) return send_on_its_way(member, between_tries);
        enrol(member);
        return core_->offer(clock(), *member.id, old->turn_to_new_master());
    }
    if (old != nullptr && (old->was_dismissed() || member.model->restarts_after == never)) return;
    if (member.id && core_->state().nodes[*member.id].phase == RunPhase::closed) return;
    start_agent(member);
    member.unconfirmed = 0;
    if (!member.id) return enrol(member);
    core_->restart(clock(), *member.id, old->was_killed());
}

void Fleet::start_agent(Member& member) {
    member.agent = NodeId{static_cast<std::uint32_t>(agents_.size())};
    agents_.emplace_back(world_, *member.agent, *member.model, member.first,
                         core_->wants_long_probe());
    by_agent_.push_back(&member);
}

void Fleet::enrol(Member& member) {
    const NodeModel& model = *member.model;
    const std::string& host = world_.scenario.workers[number_of(member.first) - 1].host;
    const NodeId id = core_->enrol(clock(), host, {member.first, model.workers}, model.processor,
                                   {{}, {model.workers, model.gpus, model.memory}});
    member.id = id;
    by_id_.push_back(&member);
    core_->set_deadline(id, clock() + model.time_limit);
    if (model.drains_after != never) {
        schedule_(world_.now + model.drains_after, [this, id] {
            core_->let_leave(clock(), id, RunPhase::draining, "it was told to drain");
        });
    }
    member.young_lease_end = member.long_lease_end = -never;
    if (has_strays_) pass_on_strays();

    if (!world_.scenario.sends_host_loads) return;
    const FarmState& state = core_->state();
    const WorkerId first_on_host = state.host_of(member.first).workers.front();
    agent(*by_id_[index_of(state.workers[first_on_host].node)]->agent)
        .report_load_of(agent(*member.agent));
}

void Fleet::pass_on_strays() {
    Strays strays;
    has_strays_ = false;
    for (Member& member : members_) {
        if (world_.now >= member.long_lease_end) {
            member.strays.clear();
            continue;
        }
        has_strays_ = true;
        strays.any_until = std::max(strays.any_until, member.young_lease_end + world_.paused_for);
        strays.tasks.insert(member.strays.begin(), member.strays.end());
    }
    strays.any_until = std::max(strays.any_until, world_.leases_end);
    core_->expect_strays(clock(), std::move(strays));
}

void Fleet::tick() {
    if (!needs_ticks_) return;
    if (has_strays_) pass_on_strays();
    for (Member& member : members_) {
        if (!member.id || member.is_on_its_way) continue;
        if (member.unconfirmed > 0)
            post(*member.id, {}, Confirmed{std::exchange(member.unconfirmed, 0)});
        const SimulatedNode& current = agent(*member.agent);
        if (current.is_dead() && !current.was_dismissed() && member.model->restarts_after != never)
            send_on_its_way(member, member.model->restarts_after);
    }
}

std::optional<NodeId> Fleet::admit(const Letter& letter) {
    Member& member = *by_agent_[index_of(letter.node)];
    if (letter.session != world_.session || member.agent != letter.node) return std::nullopt;
    const auto* message = std::get_if<ToMaster>(&letter.message);
    if (needs_ticks_ && message != nullptr && is_answer(*message) && world_.scenario.is_campaign())
        ++member.unconfirmed;
    return member.id;
}

void Fleet::post(NodeId to, WorkerId worker, decltype(Letter::message) message) {
    const NodeId place = *by_id_[index_of(to)]->agent;
    agent(place).post({place, worker, std::move(message)});
}

void Fleet::note(const LongAttempt& attempt) {
    Member& member = *by_id_[index_of(core_->state().workers[attempt.worker].node)];
    for (TaskNumber task = attempt.tasks.first; task < attempt.tasks.end(); ++task)
        member.long_tasks.insert(task);
}

void Fleet::leave_master() {
    const Nodes& nodes = core_->state().nodes;
    for (Member& member : members_) {
        member.is_on_its_way = false;
        member.unconfirmed = 0;
        if (!std::exchange(member.id, std::nullopt)) continue;
        member.young_lease_end = world_.now + nodes.shortest_lease() / slowest_clock;
        member.long_lease_end =
            std::max(member.young_lease_end, world_.now + nodes.longest_lease() / slowest_clock);
        member.strays = std::exchange(member.long_tasks, {});
    }
    by_id_.clear();
    has_strays_ = true;
}

Seconds Fleet::end() {
    for (SimulatedNode& each : agents_) each.end_with_session();
    Seconds leases_end = -never;
    for (const Member& member : members_) leases_end = std::max(leases_end, member.long_lease_end);
    return leases_end + world_.paused_for;
}

}  // namespace gruppetto::sim
