// One slot of a simulated node: it joins a WorkerCore to a simulated runner.
#pragma once

#include "sim/simulated_runner.hpp"
#include "sim/world.hpp"

namespace gruppetto::sim {

class SimulatedNode;

class SimulatedWorker : public WorkerDriver {
public:
    // `outages` are those that hit this worker alone.
    SimulatedWorker(SimulatedNode& node, WorkerId id, std::vector<Outage> outages, bool long_probe);

    void receive(const ToWorker& message);
    void wake();
    void catch_up() { runner_.advance(world_.now); }
    void die();
    void leave_running() const { runner_.leave_running(); }
    double cpu_wanted() const { return runner_.cpu_wanted(); }

private:
    bool is_missing() const;
    Seconds next_outage_change() const;
    void serve();
    Probe reading() const;
    void plan_wake();
    Observation on_local_clock(Observation seen) const;

    void send(const ToMaster& message) override;
    void hold_lease(Seconds until) override;
    bool runner_ready() const override {
        return probe_ends_at_ == never && runner_.ready(world_.now);
    }
    void start(const Assign& batch) override;
    void ask_for_state(bool halt) override;
    Observation observe() override { return on_local_clock(runner_.observe(world_.now)); }
    std::uint64_t trim() override { return runner_.trim(); }
    void stop() override;
    void probe() override;

    SimulatedNode& node_;
    World& world_;
    WorkerId id_;
    std::vector<Outage> outages_;
    Seconds dies_at_;
    bool long_probe_;
    Seconds probe_ends_at_;  // of the first; later ones take no time
    Seconds wake_at_ = never;
    AttemptId attempt_{};
    SimulatedRunner runner_;
};

}  // namespace gruppetto::sim
