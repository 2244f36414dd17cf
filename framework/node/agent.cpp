#include "node/agent.hpp"

#include <map>

#include "base/awake_clock.hpp"
#include "base/waiting.hpp"
#include "kernels/kernel_table.hpp"
#include "node/host_watch.hpp"
#include "node/slots.hpp"
#include "probes/host.hpp"
#include "probes/process_state.hpp"
#include "probes/topology.hpp"
#include "probes/usage_meter.hpp"
#include "wire/wire.hpp"

namespace gruppetto {
namespace {

constexpr int master_peer = 0;
constexpr std::size_t most_backlog = 4U << 20U;  // beyond this, tasks that print have to wait
constexpr Seconds patience_for_welcome = 600;    // the master may be reading a long journal
constexpr Seconds patience_for_release = 20;

class Agent {
public:
    explicit Agent(AgentSetup setup)
        : channels_(setup.channels),
          keepers_(std::move(setup.keepers)),
          drain_(setup.drain),
          arena_(channels_.arena),
          wire_(std::move(setup.link), [this](std::size_t size) { return arena_.allocate(size); }) {
    }

    AgentEnd run() {
        post(Hello{kernels_fingerprint(), host_name(), read_topology(), own_process()});
        const Wire::Handler handler = [this](int /*peer*/, const Message& message) {
            std::visit([&](const auto& content) { this->on(content, message); },
                       decode<MasterMessage>(message.view()));
        };
        while (!end_) {
            if (wire_.exchange(handler)) last_transfer_ = note_event();
            if (slots_) work();
            wire_.flush();
            if (slots_ ? core_->abandoned() : patience_clock_.now() > give_up_at_)
                return AgentEnd::abandoned;
            if (!end_) wait(steady_now());
        }
        return *end_;
    }

private:
    void on(const Welcome& welcome, const Message& /*message*/) {
        kernels_ = welcome.run.kernels;
        heartbeat_period_ = welcome.run.timing.heartbeat_period;
        // Dozens of agents that poll on one core would leave it no time for tasks.
        if (welcome.agents_per_cpu > 4) shortest_pause_ = welcome.agents_per_cpu * 100e-6;
        core_.emplace(welcome.run.timing, steady_now(), own_time_runnable, welcome.workers_per_cpu);
        const NodeParts parts{*core_, arena_, processes_,
                              [this](const AgentMessage& message) { post(message); }};
        slots_.emplace(parts, channels_.to_agent, *keepers_, welcome);
        note_event();
    }

    void on(const Leases& leases, const Message& /*message*/) {
        if (core_) core_->renew(steady_now(), leases);
    }

    void on(const ForWorker& order, const Message& /*message*/) {
        if (core_) core_->receive(note_event(), order.worker, order.message);
    }

    void on(const SharedArgument& argument, const Message& message) {
        std::vector<SharedValue>& shared = shared_[argument.step];
        if (argument.index >= shared.size()) shared.resize(argument.index + 1);
        shared[argument.index] = {arena_.keep(argument.bytes, message), ++shared_values_};
    }

    void on(const StartingState& state, const Message& message) {
        next_state_ = arena_.keep(state.bytes, message);
    }

    void on(const Batch& batch, const Message& message) {
        if (!slots_) return;
        (*slots_)[batch.worker].hold({batch.assign, batch.folder,
                                      arena_.keep(batch.inputs, message),
                                      std::exchange(next_state_, {}), shared_[batch.assign.step]});
        core_->receive(note_event(), batch.worker, batch.assign);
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

    void on(const Dismiss& /*dismiss*/, const Message& /*message*/) {
        post(Leaving{}, Lane::urgent);
        wire_.flush();
        host_watch_.reset();
        slots_.reset();
        core_.reset();
        keepers_.reset();
        post(Goodbye{}, Lane::urgent);
        last_event_ = steady_now();
        give_up_at_ = patience_clock_.now() + patience_for_release;
    }

    void on(const Release& release, const Message& /*message*/) {
        end_ = release.finalize ? AgentEnd::finalize : AgentEnd::leave;
    }

    void work() {
        if (host_watch_) {
            for (const AgentMessage& news : host_watch_->take_news()) post(news);
        }
        if (drain_ && !std::exchange(told_of_drain_, true)) post(DrainWanted{}, Lane::urgent);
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
        const bool takes_output = wire_.backlog(master_peer) < most_backlog;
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
        wire_.send(master_peer, lane, encode(message));
    }

    NodeChannels& channels_;
    std::unique_ptr<Keepers> keepers_;
    const std::atomic<bool>& drain_;
    Arena arena_;
    Wire wire_;
    ProcessCensus processes_;
    std::optional<NodeCore> core_;
    std::optional<Slots> slots_;  // from the Welcome to the dismissal
    std::optional<HostWatch> host_watch_;

    std::map<StepId, std::vector<SharedValue>> shared_;
    std::uint64_t shared_values_ = 0;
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
    std::optional<AgentEnd> end_;
};

}  // namespace

AgentEnd run_agent(AgentSetup setup) {
    return Agent(std::move(setup)).run();
}

}  // namespace gruppetto
