#include "node/agent.hpp"

#include "base/awake_clock.hpp"
#include "base/waiting.hpp"
#include "kernels/kernel_table.hpp"
#include "node/host_watch.hpp"
#include "node/outbox.hpp"
#include "node/slots.hpp"
#include "probes/host.hpp"
#include "probes/process_state.hpp"
#include "probes/slurm.hpp"
#include "probes/topology.hpp"
#include "probes/usage_meter.hpp"
#include "wire/wire.hpp"

namespace gruppetto {
namespace {

constexpr Seconds patience_for_welcome = 600;  // the master may be reading a long journal
constexpr Seconds patience_for_release = 20;
constexpr Seconds patience_for_release_over_tcp = 1;  // only so that its Goodbye gets through
constexpr Seconds patience_of_stopping_guest = 3;

class Agent {
public:
    explicit Agent(AgentSetup setup)
        : channels_(setup.channels),
          keepers_(std::move(setup.keepers)),
          drain_(setup.drain),
          node_(std::move(setup.node)),
          past_(std::move(setup.past)),
          talks_tcp_(setup.talks_tcp),
          ask_for_plans_(std::move(setup.plans)),
          leave_note_(std::move(setup.leave_note)),
          arena_(channels_.arena),
          wire_(std::move(setup.link), [this](std::size_t size) { return arena_.allocate(size); }) {
        wire_.tell_changes_to([this](const Frame& change) { on(change); });
    }

    AgentEnd run() {
        leave_note(false);
        if (!talks_tcp_) say_hello();
        const Wire::Handler handler = [this](int /*peer*/, const Message& message) {
            if (!has_ended_)
                std::visit([&](const auto& content) { this->on(content, message); },
                           decode<MasterMessage>(message.view()));
        };
        while (!has_ended_) {
            if (wire_.exchange(handler)) last_transfer_ = note_event();
            if (slots_) work();
            if (ask_for_plans_ && keepers_) mind_plans();
            wire_.flush();
            if ((slots_ && core_->abandoned()) ||
                (give_up_at_ != never && patience_clock_.now() > give_up_at_))
                break;
            if (!has_ended_) wait(steady_now());
        }
        if (keepers_) leave_note(false, true);
        return end_;
    }

private:
    void say_hello() {
        NodePast past = past_;
        if (core_) {
            past.goes_on = true;
            past.attempts = outbox_.offer();
            past.lease_left = core_->meet_new_master(steady_now());
        }
        if (ask_for_plans_) plans_ = ask_for_plans_();
        plans_told_at_ = steady_now();
        post(Hello{kernels_fingerprint(), host_name(), read_topology(), own_process(), node_,
                   plans_, std::move(past)},
             Lane::urgent);
        note_event();
    }

    void leave_note(bool is_last, bool has_given_up = false) {
        leave_note_({past_, keepers_->identities(), is_last, run_folder_, has_given_up});
    }

    void on(const Frame& change) {
        if (!keepers_) return;  // it has been dismissed
        if (change.kind == Frame::Kind::joined) {
            host_watch_.reset();
            shared_.forget_all();
            awaits_last_reading_ = told_of_drain_ = false;
            return say_hello();
        }
        has_ended_ = true;
        end_.dismissal.words = change.bytes;
        if (change.kind == Frame::Kind::refused)
            end_ = {AgentEnd::How::leave, {Dismiss::Why::refused, change.bytes}};
    }

    // The master hears of a deadline again only when it has moved.
    void mind_plans() {
        const Plans plans = ask_for_plans_();
        const Seconds now = steady_now();
        if (plans.wish == Plans::Wish::stop)
            give_up_at_ = std::min(give_up_at_, patience_clock_.now() + patience_of_stopping_guest);
        if (plans.wish != Plans::Wish::stay && plans_told_at_ == never) has_ended_ = true;
        const bool has_moved =
            plans.time_left != plans_.time_left &&
            std::abs(plans_.time_left - (now - plans_told_at_) - plans.time_left) > 1;
        if (plans_told_at_ == never || (plans.wish == plans_.wish && !has_moved)) return;
        plans_told_at_ = now;
        post(plans_ = plans, Lane::urgent);
    }

    void on(const Welcome& welcome, const Message& /*message*/) {
        past_ = {welcome.run.session, welcome.run.campaign, welcome.workers};
        run_folder_ = welcome.run.run_folder;
        leave_note(false);
        if (plans_.wish != Plans::Wish::stop) give_up_at_ = never;
        // A node that goes on under a new master stays as it was set up.
        if (core_) return;
        if (!welcome.run.campaign.empty()) outbox_.keep_answers();
        kernels_ = welcome.run.kernels;
        heartbeat_period_ = welcome.run.timing.heartbeat_period;
        // Dozens of agents that poll on one core would leave it no time for tasks.
        if (welcome.agents_per_cpu > 4) shortest_pause_ = welcome.agents_per_cpu * 100e-6;
        core_.emplace(welcome.run.timing, steady_now(), own_time_runnable, welcome.workers_per_cpu);
        const NodeParts parts{*core_, arena_, processes_,
                              [this](const AgentMessage& message) { post(message); },
                              [this] { leave_note(true); }};
        slots_.emplace(parts, channels_.to_agent, *keepers_, welcome, node_.is_guest);
        note_event();
    }

    void on(const Leases& leases, const Message& /*message*/) {
        if (core_) core_->renew(steady_now(), leases);
    }

    void on(const ForWorker& order, const Message& /*message*/) {
        if (core_) core_->receive(note_event(), order.worker, order.message);
    }

    void on(const SharedPiece& piece, const Message& message) { shared_.take(piece, message); }
    void on(const ForgetShared& order, const Message& /*message*/) { shared_.forget(order.key); }

    void on(const StartingState& state, const Message& message) {
        next_state_ = arena_.keep(state.bytes, message);
    }

    void on(const Batch& batch, const Message& message) {
        if (!slots_) return;
        outbox_.note(batch);
        (*slots_)[batch.worker].hold({batch.assign, batch.folder,
                                      arena_.keep(batch.inputs, message),
                                      std::exchange(next_state_, {}), shared_.find(batch.shared)});
        core_->receive(note_event(), batch.worker, batch.assign);
    }

    void on(const SendOutput& order, const Message& /*message*/) {
        if (slots_) (*slots_)[order.worker].send_output();
        post(OutputFetched{order.worker});
    }

    void on(const WatchHost& order, const Message& /*message*/) {
        if (order.goes_on) {
            if (slots_) host_watch_.emplace(5 * heartbeat_period_);
        } else if (host_watch_) {
            host_watch_->end();
            note_event();
            awaits_last_reading_ = true;
        }
    }

    void on(const Confirmed& confirmed, const Message& /*message*/) { outbox_.confirm(confirmed); }

    void on(const GoOn& /*order*/, const Message& /*message*/) {
        outbox_.go_on();
        if (core_) core_->announce_again();
    }

    void on(const Dismiss& dismissal, const Message& /*message*/) {
        if (!keepers_) return;
        leave_note(dismissal.why != Dismiss::Why::start_over, true);
        end_.dismissal = dismissal;
        if (talks_tcp_) {
            end_.how = AgentEnd::How::leave;
            wire_.first_link()->close();
        }
        post(Leaving{}, Lane::urgent);
        wire_.flush();
        host_watch_.reset();
        slots_.reset();
        core_.reset();
        keepers_.reset();
        post(Goodbye{}, Lane::urgent);
        last_event_ = steady_now();
        give_up_at_ = patience_clock_.now() +
                      (talks_tcp_ ? patience_for_release_over_tcp : patience_for_release);
    }

    void on(const Release& release, const Message& /*message*/) {
        has_ended_ = true;
        end_.how = release.finalize && !talks_tcp_ ? AgentEnd::How::finalize : AgentEnd::How::leave;
    }

    void work() {
        if (host_watch_) {
            for (const AgentMessage& news : host_watch_->take_news()) post(news);
        }
        if (drain_ && !node_.is_guest && !std::exchange(told_of_drain_, true))
            post(DrainWanted{}, Lane::urgent);
        if (slots_->serve(steady_now())) note_event();
        if (auto heartbeat = core_->tick(steady_now())) post(std::move(*heartbeat), Lane::urgent);
    }

    Seconds note_event() {
        spinner_.end_wait();
        return last_event_ = steady_now();
    }

    // MPI has no sleeping wait, so the agent polls it. Keepers and runners wake the agent.
    void wait(Seconds now) {
        constexpr Seconds between_system_calls_in_spin = 50e-6;
        constexpr Seconds pause_while_busy = 0.004;
        Seconds pause = std::max(poll_pause(now - last_event_), shortest_pause_);
        if (!slots_) return sleep_for(pause);

        const bool all_busy = slots_->all_busy() && !awaits_last_reading_;
        const bool takes_output = !outbox_.is_full();
        // No process starts and ends within a spin, so commands are not waited for in one.
        if ((kernels_ || !all_busy) && spinner_.spin()) {
            if (now < last_wait_ + between_system_calls_in_spin) return;
            pause = 0;
        } else if (!awaits_last_reading_) {
            // Busy workers have better use for the core, and nothing to wait for but a transfer.
            const Seconds harmless =
                all_busy ? pause_while_busy : harmless_pause(slots_->last_duration());
            pause = std::max(pause, std::min(poll_pause(now - last_transfer_), harmless));
        }
        slots_->wait(std::min(pause, core_->next_tick() - now), takes_output);
        last_wait_ = now;
    }

    void post(const AgentMessage& message, Lane lane = Lane::ordered) {
        const auto* completion = std::get_if<Completion>(&message);
        if (std::holds_alternative<SavedState>(message) ||
            (completion != nullptr && completion->ended.ending != Ending::stopped))
            end_.made_progress = true;
        outbox_.post(message, lane);
    }

    NodeChannels& channels_;
    std::unique_ptr<Keepers> keepers_;
    const std::atomic<bool>& drain_;
    NodeIdentity node_;
    NodePast past_;
    bool talks_tcp_;
    std::function<Plans()> ask_for_plans_;
    std::function<void(const AgentNote&)> leave_note_;
    Arena arena_;
    Wire wire_;
    Outbox outbox_{wire_};
    ProcessCensus processes_;
    std::optional<NodeCore> core_;
    std::optional<Slots> slots_;  // from the Welcome to the dismissal
    std::optional<HostWatch> host_watch_;

    SharedStore shared_{arena_};
    Stored next_state_;

    bool kernels_ = false;
    bool told_of_drain_ = false;
    bool awaits_last_reading_ = false;
    Seconds heartbeat_period_ = 0;
    Seconds shortest_pause_ = 0;
    Spinner spinner_;
    Seconds last_event_ = steady_now();
    Seconds last_transfer_ = 0;
    Seconds last_wait_ = 0;
    AwakeClock patience_clock_;
    Seconds give_up_at_ = patience_for_welcome;
    Plans plans_;  // as the master was told
    Seconds plans_told_at_ = never;
    std::string run_folder_;
    bool has_ended_ = false;
    AgentEnd end_;
};

}  // namespace

AgentEnd run_agent(AgentSetup setup) {
    return Agent(std::move(setup)).run();
}

}  // namespace gruppetto
