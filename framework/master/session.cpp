#include "master/session.hpp"

#include <algorithm>
#include <cmath>

#include "base/waiting.hpp"

namespace gruppetto {
namespace {

Timing timing_for(const Options& options, const Roster& roster) {
    Timing timing{.lost_after = options.lost_after};
    if (options.timeout > 0) timing.timeout = options.timeout;
    timing.scale_to(roster.members().size(), roster.workers());
    return timing;
}

}  // namespace

Session::Session(Plan plan, Roster& roster)
    : plan_(checked_against(std::move(plan), roster)),
      roster_(roster),
      run_(plan_, timing_for(plan_.options, roster), plan_.options.policy, *this) {
    for (const auto& [task, kept] : run_.recorder().checkpoints().latest()) {
        const StoredCheckpoint& stored = kept.checkpoint;
        run_.core().restore_checkpoint(task, {stored.points, stored.cost, stored.has_folder});
    }
    for (const Roster::Member& agent : roster.members()) {
        if (!agent.hello) continue;
        if (const auto node = enrolment_.enrol(agent.peer)) watchers_.enrol(*node);
    }
    lease_bounds_.announce();
}

bool Session::step() {
    Recorder& recorder = run_.recorder();
    Wire& wire = roster_.wire();
    bool eventful = false;
    wire.hold(!run_.is_closed() && recorder.overloaded());
    const bool transferring = wire.exchange([&](int peer, const Message& message) {
        eventful = handle(roster_.of(peer), decode<AgentMessage>(message.view())) || eventful;
    });

    const Seconds now = recorder.now();
    if (transferring) last_transfer_ = now;
    if (now >= next_tick_) {
        next_tick_ = now + run_.state().settings.timing.heartbeat_period;
        run_.tick();
        if (!run_.is_closed()) lease_bounds_.update();
    }
    wire.flush();
    stop_check_.follow_deadline();
    if (!run_.is_closed()) {
        status_.update();
        recorder.flush();
    }
    return eventful || transferring;
}

bool Session::handle(const Roster::Member& agent, const Heartbeat& heartbeat) {
    if (agent.node) {
        run_.receive(*agent.node, heartbeat);
    } else {
        roster_.send(agent.peer, Leases{{heartbeat.stamp, {}}}, Lane::urgent);
    }
    return false;
}

bool Session::handle(const Roster::Member& agent, const HostNews& news) {
    if (!agent.node || !watchers_.hear(*agent.node, news)) return false;
    run_.recorder().append(HostSample{run_.recorder().now(), agent.workers.first, news.reading});
    run_.core().note_load(*agent.node, news.reading.load);
    return false;
}

bool Session::handle(const Roster::Member& agent, AgentMessage message) {
    if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) return handle(agent, *heartbeat);
    if (run_.is_closed()) return false;
    if (const auto* news = std::get_if<HostNews>(&message)) return handle(agent, *news);
    const auto* from_worker = std::get_if<FromWorker>(&message);
    const bool is_routine =
        from_worker != nullptr && std::holds_alternative<Probe>(from_worker->message);
    std::visit(Overloaded{[&](const FromWorker& event) { run_.receive(event); },
                          [&](Completion& completion) {
                              const Ended& ended = completion.ended;
                              last_task_length_ = ended.end - ended.start;
                              stop_check_.review(completion);
                              run_.receive(completion);
                          },
                          [&](const SavedState& state) { run_.receive(state); },
                          [&](const Output& output) { run_.receive(output); },
                          [&](const Hello& hello) {
                              if (const auto node = enrolment_.enrol_latecomer(agent.peer, hello))
                                  watchers_.enrol(*node);
                              lease_bounds_.announce();
                          },
                          [&](const Hindrance& hindrance) { stop_check_.note(hindrance); },
                          [&](const DrainWanted&) { drain_wanted_ = true; },
                          [&](const Notice& notice) { run_.recorder().notice(notice); },
                          [](const auto&) {}},
               message);
    return !is_routine;
}

void Session::tell(const Tell& order) {
    const int peer = roster_.peer_of(run_.state().workers[order.worker].node);
    if (const auto* assign = std::get_if<Assign>(&order.message)) {
        shipper_.ship(peer, order.worker, *assign, *run_.jobs().running(assign->tasks.first));
    } else {
        roster_.send(peer, ForWorker{order.worker, order.message});
    }
}

void Session::grant(GrantLeases& order) {
    roster_.send(roster_.peer_of(order.node), std::move(order.leases), Lane::urgent);
}

void Session::note_lost(WorkerId worker) {
    watchers_.replace_if_lost(run_.state().workers[worker].node);
}

std::vector<NumberedJob*> Session::take_ended() {
    std::vector<NumberedJob*> ended = run_.take_ended();
    if (ended.empty()) return ended;
    shipper_.end_borrowing();
    last_task_length_ = 0;  // the caller's next tasks may be short
    return ended;
}

// Workers can wait a little if their tasks are long, or if they hold their next ones already.
Seconds Session::slack() {
    constexpr Seconds most = 0.004;
    const FarmState& state = run_.state();
    const std::size_t workers = state.workers.usable();
    if (!run_.has_job() || run_.recorder().now() < last_transfer_ + most || workers == 0) return 0;
    if (state.attempts.all().size() < 2 * workers) return harmless_pause(last_task_length_);
    const OpenJobs::Tally& tally = run_.jobs().tally();
    const std::uint64_t elsewhere = tally.ended() + state.backlog.queued_tasks();
    const auto held = static_cast<double>(tally.tasks - std::min(elsewhere, tally.tasks));
    const Seconds work_each =
        held * state.baselines.typical_seconds(tally.step) / static_cast<double>(workers);
    return std::isnan(work_each) ? 0 : std::min(work_each / 4, most);
}

std::optional<StopReason> Session::cannot_finish() {
    constexpr Seconds patience_for_first_worker = 60;
    if (auto reason = stop_check_.cannot_finish()) return reason;
    if (run_.state().workers.enrolled() > 0) return std::nullopt;
    const bool may_come = roll_clock_.now() < patience_for_first_worker && !roster_.all_came();
    if (may_come || !run_.has_job()) return std::nullopt;
    return StopReason{RunEnd::Cause::workers_lost,
                      roster_.all_came() ? "stopping: no worker can take tasks"
                                         : "stopping: no worker has reported for work"};
}

void Session::stop() {
    run_.stop();
    watchers_.ask_for_last_readings();
}

bool Session::has_stopped() const {
    const MasterCore& core = run_.core();
    return core.has_stopped() && (watchers_.have_last_readings() || core.is_stop_overdue());
}

std::vector<NumberedJob*> Session::close() {
    silent_at_close_ = silent_peers();
    std::vector<NumberedJob*> open = run_.close();
    lease_bounds_.close();
    return open;
}

std::set<int> Session::silent_peers() const {
    std::set<int> peers;
    for (const Roster::Member& agent : roster_.members()) {
        if (agent.node && run_.state().nodes[*agent.node].lease.contact != Contact::heard)
            peers.insert(agent.peer);
    }
    if (run_.is_closed())
        std::erase_if(peers, [this](int peer) { return !silent_at_close_.contains(peer); });
    return peers;
}

}  // namespace gruppetto
