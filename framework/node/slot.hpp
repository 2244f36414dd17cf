// One worker, as a slot of its agent: it joins the worker's machine to its keeper, its runner and
// the wire.
#pragma once

#include <map>

#include "core/node_core.hpp"
#include "node/output_relay.hpp"
#include "node/printed_progress.hpp"
#include "node/runner_handle.hpp"

namespace gruppetto {

// What an agent's slots have in common.
struct NodeParts {
    NodeCore& core;
    Arena& arena;
    ProcessCensus& processes;
    std::function<void(const AgentMessage&)> post;
    std::function<void()> forgo_restart = [] {};
};

class Slot : public WorkerDriver {
public:
    Slot(const NodeParts& node, Keeper& keeper, WorkerSetup setup);

    WorkerId worker() const { return worker_; }
    Keeper& keeper() const { return keeper_; }
    const OutputRelay& output() const { return output_; }

    // Until the worker's machine starts the batch or gives it back.
    void hold(HeldBatch batch) { held_.emplace(batch.assign.attempt, std::move(batch)); }
    // Both return whether anything has happened. serve() makes no system call unless the keeper or
    // the runner has news, and throws if the worker cannot go on.
    bool serve();
    bool read_output();
    // All that the running task has printed so far.
    void send_output();
    // How long its latest batch took.
    Seconds last_duration() const { return last_duration_; }

private:
    // False if it has to wait for a long probe.
    bool take_step_of_start();
    // If the keeper has one. True for the first, after which the worker can take tasks.
    bool send_probe();
    bool send_saved_state();
    void end_batch(BatchEnd end);
    void add_printed_progress(Observation& seen) const;

    void send(const ToMaster& message) override;
    void hold_lease(Seconds until) override { control_.lease_until = until; }
    bool runner_ready() const override;
    bool prepare_for(const Assign& batch) override { return runner_->prepare_for(batch.grant); }
    void start(const Assign& batch) override;
    Observation observe() override;
    std::uint64_t trim() override { return runner_->trim(); }
    void ask_for_state(bool halt) override { runner_->ask_for_state(halt); }
    void stop() override { runner_->stop(); }
    void probe() override;

    const NodeParts& node_;
    Keeper& keeper_;
    ControlBlock& control_;
    WorkerId worker_;
    OutputRelay output_;
    bool awaits_probe_ = false;
    bool was_probed_ = false;
    std::optional<WorkerSetup> setup_;      // until it has started
    std::unique_ptr<RunnerHandle> runner_;  // from then on
    std::optional<PrintedProgress> printed_;

    std::map<AttemptId, HeldBatch> held_;
    HeldBatch running_;
    Seconds started_at_ = 0;
    Seconds last_duration_ = 0;
    // After a hindrance it rests, or it would take every task only to give it back.
    Seconds rest_;
    Seconds resting_until_ = 0;
};

}  // namespace gruppetto
