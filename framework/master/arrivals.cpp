#include "master/arrivals.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "master/open_run.hpp"

namespace gruppetto {
namespace {

constexpr std::uint32_t most_workers_of_guest = 1U << 16U;
constexpr std::uint32_t largest_worker_number = 1U << 22U;

bool is_sound(const NodePast& past, const KeptAttempt& kept) {
    const Assign& assign = kept.held.assign;
    return past.workers.contains(kept.held.worker) && assign.tasks.first > 0 &&
           assign.tasks.end() > assign.tasks.first && assign.attempt != AttemptId::none &&
           assign.attempt < first_attempt_of(past.session + 1);
}

void check(const Hello& hello) {
    const NodePast& past = hello.past;
    const auto has_no_cpu = [](const Topology::Core& core) { return core.cpus.empty(); };
    const bool is_plausible = hello.topology.host_cpus > 0 && !hello.topology.cores.empty() &&
                              std::ranges::none_of(hello.topology.cores, has_no_cpu) &&
                              hello.node.workers <= most_workers_of_guest &&
                              number_of(past.workers.first) < largest_worker_number &&
                              past.workers.count <= most_workers_of_guest &&
                              std::ranges::all_of(past.attempts, [&](const KeptAttempt& kept) {
                                  return is_sound(past, kept);
                              });
    if (!is_plausible) throw DecodeError("its Hello makes no sense");
}

}  // namespace

Arrivals::Arrivals(const Plan& plan, Roster& roster, Run& run, Enrolment& enrolment,
                   LeaseBounds& leases)
    : plan_(plan), roster_(roster), run_(run), enrolment_(enrolment), leases_(leases) {
    if (!goes_on_with_campaign(plan, run.recorder().past())) return;
    run.recorder().past().replay_of<SessionStarted, WorkerEnrolled>(Overloaded{
        [&](const SessionStarted&) { of_last_session_.clear(); },
        [&](const WorkerEnrolled& enrolled) { of_last_session_.insert(enrolled.worker); }});
}

std::optional<NodeId> Arrivals::greet(int peer, const Hello& hello) {
    check(hello);
    const NodeIdentity& node = hello.node;
    const bool is_rank = peer < first_tcp_peer;
    if (const Roster::Member* const known = is_rank ? nullptr : roster_.with_token(node.token))
        return greet_new_agent(*known, peer, hello);
    if (node.is_guest && !is_rank) return greet_guest(peer, hello);

    const std::size_t place = is_rank ? static_cast<std::size_t>(peer) : node.place;
    const bool is_planned =
        is_rank || (plan_.party != 0 && node.party == plan_.party && place >= 1 &&
                    place <= roster_.planned() && !roster_.members()[place - 1].hello);
    if (!is_planned) {
        roster_.send_off(peer, {});  // it was started for an earlier session
        return std::nullopt;
    }
    roster_.greet(place, peer, hello);
    const auto enrolled = enrolment_.enrol_latecomer(peer);
    leases_.announce();
    return enrolled;
}

std::optional<NodeId> Arrivals::greet_new_agent(const Roster::Member& member, int peer,
                                                const Hello& hello) {
    if (member.has_left || hello.past.goes_on || hello.node.is_guest != member.is_guest()) {
        roster_.send_off(
            peer, {member.has_left ? Dismiss::Why::its_own_plans : Dismiss::Why::start_over});
        return std::nullopt;
    }
    // What it was given of its host stays, so the new agent's view of that is not taken.
    Hello seated = *member.hello;
    seated.process = hello.process;
    roster_.replace(member, peer, seated);
    enrolment_.welcome_again(peer);
    if (!member.node) return std::nullopt;
    leases_.announce();
    run_.apply([&](MasterCore& core, Seconds now) {
        core.restart(now, *member.node, hello.past.agent_was_killed);
    });
    return member.node;
}

std::optional<NodeId> Arrivals::greet_guest(int peer, const Hello& hello) {
    const NodePast& past = hello.past;
    if (past.goes_on && !can_go_on(past)) {
        roster_.send_off(peer, {Dismiss::Why::start_over});
        return std::nullopt;
    }
    const WorkerRange workers = past.goes_on ? past.workers : number(hello.node.workers);
    if (workers.count == 0) {
        roster_.send_off(peer, {Dismiss::Why::refused, "it has no room for a worker"});
        return std::nullopt;
    }
    roster_.add_guest(peer, hello, workers);
    const auto node = enrolment_.enrol_latecomer(peer);
    if (!node) return std::nullopt;
    run_.recorder().say(fmt::format(
        "{} joins, with {}{}", printable(hello.host), counted(workers.count, "worker"),
        hello.node.slurm_job.empty() ? "" : " of job " + printable(hello.node.slurm_job)));
    leases_.account_for(past);
    if (past.goes_on)
        run_.apply([&](MasterCore& core, Seconds now) { core.offer(now, *node, offer_of(past)); });
    leases_.announce();
    return node;
}

// After a session that it has missed, its tasks' numbers may mean others.
bool Arrivals::can_go_on(const NodePast& past) const {
    return plan_.campaign && past.campaign == plan_.campaign->name &&
           past.session + 1 == run_.recorder().session() && past.workers.count > 0 &&
           is_free(past.workers);
}

Offer Arrivals::offer_of(const NodePast& past) const {
    const History& history = run_.recorder().past();
    Offer offer{.attempts = {}, .lease_left = past.lease_left};
    for (const auto& [held, folder] : past.attempts) {
        offer.attempts.push_back(held);
        const TaskRange tasks = held.assign.tasks;
        const bool is_open = history.status(tasks.first) == TaskStatus::unfinished &&
                             tasks.end() - 1 <= history.last_task();
        if (!is_open || !run_.recorder().has_output_of(folder))
            offer.unwanted.insert(held.assign.attempt);
    }
    return offer;
}

void Arrivals::adopt(const Adopt& order) {
    const Roster::Member& member = roster_.of(order.node);
    for (const auto& [held, folder] : member.hello->past.attempts) {
        if (std::ranges::count(order.attempts, held.assign.attempt) > 0)
            run_.recorder().adopt(held.assign.attempt, folder);
    }
    if (!order.attempts.empty()) {
        run_.recorder().say(fmt::format(
            "{} of the last session {} on at {}", counted(order.attempts.size(), "attempt"),
            order.attempts.size() == 1 ? "goes" : "go", printable(member.hello->host)));
    }
    roster_.send(member.peer, GoOn{});
}

bool Arrivals::is_free(WorkerRange workers) const {
    return workers.first != WorkerId::none &&
           std::ranges::none_of(roster_.members(), [&](const Roster::Member& member) {
               return member.workers.count > 0 && (member.workers.contains(workers.first) ||
                                                   workers.contains(member.workers.first));
           });
}

// The first gap, so that numbers do not grow from session to session.
WorkerRange Arrivals::number(std::uint32_t count) const {
    std::map<std::uint32_t, std::uint32_t> taken;  // the end of each range, by its start
    for (const WorkerId worker : of_last_session_) taken[number_of(worker)] = number_of(worker) + 1;
    for (const Roster::Member& member : roster_.members()) {
        std::uint32_t& end = taken[number_of(member.workers.first)];
        end = std::max(end, number_of(member.workers.first) + member.workers.count);
    }
    std::uint32_t first = 1;
    for (const auto& [start, end] : taken) {
        if (start >= first + count) break;
        first = std::max(first, end);
    }
    return {WorkerId{first}, count};
}

}  // namespace gruppetto
