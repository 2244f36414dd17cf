#include "master/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "base/waiting.hpp"

namespace gruppetto {
namespace {

Timing timing_for(const Plan& plan, const Roster& roster) {
    const Options& options = plan.options;
    Timing timing{.lost_after = options.lost_after};
    if (options.timeout > 0) timing.timeout = options.timeout;
    if (plan.campaign && plan.allocation) {
        const std::vector<unsigned>& cpus = plan.allocation->cpus;
        timing.scale_to(
            cpus.size() * plan.campaign->jobs,
            std::accumulate(cpus.begin(), cpus.end(), std::size_t{0}) * plan.campaign->jobs);
    } else {
        timing.scale_to(roster.members().size(), roster.workers());
    }
    return timing;
}

// An agent speaks for its own workers alone.
void check_sender(const Roster::Member& agent, const AgentMessage& message) {
    std::visit(
        [&](const auto& content) {
            if constexpr (requires { content.worker; }) {
                if (!agent.workers.contains(content.worker))
                    throw DecodeError("it speaks for a worker that is not its own");
            }
        },
        message);
}

}  // namespace

Session::Session(Plan plan, Roster& roster)
    : plan_(checked_against(std::move(plan), roster)),
      roster_(roster),
      run_(plan_, timing_for(plan_, roster), plan_.options.policy, *this) {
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

void Session::await_planned_agents() {
    constexpr Seconds patience = 5;
    for (AwakeClock clock; !roster_.all_came() && clock.now() < patience;
         sleep_for(poll_pause(clock.now())))
        step();
    check_shapes(plan_, roster_);
}

bool Session::step() {
    Recorder& recorder = run_.recorder();
    Wire& wire = roster_.wire();
    bool eventful = false;
    wire.hold(keeps_answers_back() || (!run_.is_closed() && recorder.overloaded()));
    for (; !kept_answers_.empty() && !keeps_answers_back(); kept_answers_.pop_front()) {
        const auto& [peer, answer] = kept_answers_.front();
        eventful = handle(peer, decode<AgentMessage>(answer)) || eventful;
    }
    const bool transferring = wire.exchange([&](int peer, const Message& message) {
        eventful = handle(peer, decode<AgentMessage>(message.view())) || eventful;
    });

    const Seconds now = recorder.now();
    if (transferring) last_transfer_ = now;
    eventful = run_.follow_graph() || eventful;
    if (now >= next_tick_) {
        next_tick_ = now + run_.state().settings.timing.heartbeat_period;
        tick();
    }
    wire.flush();
    stop_check_.follow_deadline();
    if (!run_.is_closed()) {
        door_.mind([this] { return has_tcp_nodes(); });
        status_.update();
        recorder.flush();
    }
    return eventful || transferring;
}

void Session::tick() {
    if (!run_.is_closed()) lease_bounds_.update();
    run_.tick();
    log_changes_of_wire();
    if (run_.is_closed()) return;
    guests_.let_idle_parties_leave();
    confirmations_.update();
    shipper_.stock().clear_out();
}

// A stranger may call without end, and must not fill the log.
void Session::log_changes_of_wire() {
    constexpr int most_told = 20;
    for (const Frame& change : roster_.take_changes()) {
        std::string words = printable(change.bytes);
        if (change.kind == Frame::Kind::left) {
            const Roster::Member* const member = roster_.find(change.peer);
            words = fmt::format("{} is dropped: {}",
                                member != nullptr ? roster_.name_of(change.peer) : "a peer", words);
            roster_.wire().drop(change.peer);
        }
        int& told = complaints_told_[change.kind];
        if (run_.is_closed() || ++told > most_told) continue;
        run_.recorder().say(fmt::format(
            "warning: {}{}", words, told == most_told ? " (no more of this kind are shown)" : ""));
    }
}

bool Session::has_tcp_nodes() const {
    return plan_.campaign || (plan_.party != 0 && !roster_.all_came()) ||
           std::ranges::any_of(roster_.members(), [this](const Roster::Member& member) {
               // One that is lost can knock again.
               const bool is_lost =
                   member.node && run_.state().nodes[*member.node].lease.contact == Contact::lost;
               return member.peer >= first_tcp_peer && member.peer != near_peer &&
                      !member.has_left && !is_lost;
           });
}

bool Session::handle(int peer, AgentMessage message) {
    const Roster::Member* const agent = roster_.find(peer);
    if (std::holds_alternative<Goodbye>(message) && peer >= first_tcp_peer) {
        roster_.release(peer);
    } else if (const auto* hello = std::get_if<Hello>(&message)) {
        if (agent == nullptr || !agent->hello) greet(peer, *hello);
    } else if (agent != nullptr && agent->hello && !agent->has_left) {
        check_sender(*agent, message);
        if (keeps_answers_back() && is_answer(message)) {
            kept_answers_.emplace_back(peer, encode(message));
            return false;
        }
        const bool eventful = handle(*agent, message);
        if (plan_.campaign && is_answer(message)) confirmations_.count(peer);
        return eventful;
    }
    return true;
}

// One that comes to a master which is handing over looks for the next.
void Session::greet(int peer, const Hello& hello) {
    if (run_.state().phase >= RunPhase::stopping) {
        if (peer >= first_tcp_peer && !run_.core().hands_over()) roster_.send_off(peer, {});
        return;
    }
    if (const auto node = arrivals_.greet(peer, hello)) watchers_.enrol(*node);
    const Roster::Member* const member = roster_.find(peer);
    if (member != nullptr && member->is_guest()) guests_.hear(*member, hello.plans);
}

bool Session::handle(const Roster::Member& agent, const Heartbeat& heartbeat) {
    if (!std::isfinite(heartbeat.stamp)) throw DecodeError("its clock makes no sense");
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

bool Session::handle(const Roster::Member& agent, AgentMessage& message) {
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
                          [&](const Output& output) {
                              const auto extent = run_.receive(output);
                              if (extent && plan_.campaign)
                                  confirmations_.note_output(agent.peer, output.attempt, *extent);
                          },
                          [&](const Plans& plans) {
                              if (agent.is_guest()) guests_.hear(agent, plans);
                          },
                          [&](const Hindrance& hindrance) { stop_check_.note(hindrance); },
                          [&](const DrainWanted&) { drain_wanted_ = true; },
                          [&](const OutputFetched& done) { run_.note_output_fetched(done.worker); },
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

// A master that another may be replacing grants nothing, or a task could run under both.
void Session::grant(GrantLeases& order) {
    if (plan_.campaign && !run_.is_closed() && !run_.recorder().holds_run_firmly()) return;
    if (run_.is_closed() && run_.core().hands_over()) return;
    roster_.send(roster_.peer_of(order.node), std::move(order.leases), Lane::urgent);
}

void Session::note_contact(const Decision& decision) {
    const NodeId node = run_.state().workers[decision.worker].node;
    watchers_.replace_if_lost(node);
    if (decision.action != Action::leave || decision.worker != roster_.of(node).workers.first)
        return;
    run_.recorder().say(
        fmt::format("{} leaves: {}", printable(roster_.of(node).hello->host), decision.reason));
}

void Session::send_off(NodeId node) {
    enrolment_.release(node);
    guests_.send_off(node);
}

void Session::adopt(const Adopt& order) {
    arrivals_.adopt(order);
    for (const KeptAttempt& kept : roster_.of(order.node).hello->past.attempts)
        allotment_.adopt(kept.held);
}

bool Session::fetch_output(WorkerId worker) {
    roster_.send(roster_.peer_of(run_.state().workers[worker].node), SendOutput{worker});
    return true;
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
    if (run_.awaits_commits()) return 0;
    if (state.attempts.all().size() < 2 * workers) return harmless_pause(last_task_length_);
    const OpenJobs::Tally& tally = run_.jobs().tally();
    const std::uint64_t elsewhere =
        tally.ended() + state.backlog.queued_tasks() + run_.withheld_tasks();
    const auto held = static_cast<double>(tally.tasks - std::min(elsewhere, tally.tasks));
    const Seconds work_each =
        held * state.baselines.typical_seconds(tally.step) / static_cast<double>(workers);
    return std::isnan(work_each) ? 0 : std::min(work_each / 4, most);
}

std::optional<StopReason> Session::cannot_finish() {
    constexpr Seconds patience_for_first_worker = 60;
    if (plan_.campaign && guests_.has_own_party_left()) {
        return is_draining_
                   ? StopReason{RunEnd::Cause::drained, "drained"}
                   : StopReason{RunEnd::Cause::out_of_time, "stopping: this job's nodes have left"};
    }
    if (auto reason = stop_check_.cannot_finish()) {
        const bool waits =
            reason->cause == RunEnd::Cause::workers_lost && waits_for_ranks_to_return();
        return waits ? std::nullopt : reason;
    }
    if (run_.state().workers.enrolled() > 0) return std::nullopt;
    const bool may_come =
        roll_clock_.now() < patience_for_first_worker && (plan_.campaign || !roster_.all_came());
    if (may_come || !run_.has_job()) return std::nullopt;
    return StopReason{RunEnd::Cause::workers_lost,
                      roster_.all_came() && !plan_.campaign
                          ? "stopping: no worker can take tasks"
                          : "stopping: no worker has reported for work"};
}

// They give up on MPI after twice `lost_after`, and then come over TCP.
bool Session::waits_for_ranks_to_return() {
    if (!roster_.has_mpi_failed()) return false;
    run_.recorder().notice({"mpi",
                            "MPI has stalled or failed on account of a lost rank, so the other "
                            "nodes will come back over TCP"});
    mpi_failed_at_ = std::min(mpi_failed_at_, roll_clock_.now());
    return roll_clock_.now() < mpi_failed_at_ + 2 * run_.state().settings.timing.lost_after + 5;
}

bool Session::drain() {
    if (run_.state().phase != RunPhase::running || std::exchange(is_draining_, true)) return false;
    if (plan_.campaign) {
        guests_.let_own_party_leave(Plans::Wish::drain);
    } else {
        run_.drain();
    }
    return true;
}

bool Session::is_followed_after(RunEnd::Cause cause) const {
    using Cause = RunEnd::Cause;
    if (!plan_.campaign || cause == Cause::finished || cause == Cause::task_failed) return false;
    return cause != Cause::cannot_write || run_.recorder().has_lost_run();
}

void Session::stop(RunEnd::Cause cause) {
    if (is_followed_after(cause)) {
        guests_.let_own_party_leave(Plans::Wish::stop);
        return run_.apply([](MasterCore& core, Seconds now) { core.hand_over(now); });
    }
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
    door_.close();
    if (!run_.core().hands_over()) {
        guests_.send_off_other_parties();
        return open;
    }
    run_.recorder().hand_over(guests_.has_other_parties());
    roster_.hang_up();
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
