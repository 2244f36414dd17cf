// What a worker makes of time in which its rank did not run.
#include <gtest/gtest.h>

#include "core/worker_core.hpp"

namespace gruppetto {
namespace {

struct RankWithOneTask : WorkerOrders {
    Seconds runnable = 0;
    Seconds task_length = unknown;

    void send(const ToMaster& message) override {
        if (const auto* ended = std::get_if<Ended>(&message))
            task_length = ended->end - ended->start;
    }
    void hold_lease(Seconds /*until*/) override {}
    Seconds time_runnable() const override { return runnable; }
    bool runner_ready() const override { return true; }
    void start(const Assign& /*batch*/) override {}
    Observation observe() override { return {}; }
    std::uint64_t trim() override { return 1; }
    void stop() override {}
};

// The task runs from 0 to 1 s. The rank does nothing from 0.2 to 0.9 s, and spends `waiting` of
// that in the queue for a CPU.
Seconds task_length_after_gap(Seconds waiting) {
    RankWithOneTask rank;
    rank.runnable = 30;  // from its earlier life
    WorkerCore core(Timing{}, rank, 0);
    core.tick(0);
    core.receive(0, Lease{10, {}});
    core.receive(0, Assign{AttemptId{1}, {1, 1}});
    core.tick(0.2);
    rank.runnable += waiting;
    core.tick(0.9);
    core.batch_ended(1, {.succeeded = 1, .next = {}, .last = {}});
    return rank.task_length;
}

TEST(WorkerPauses, ASuspensionDoesNotAgeTheTask) {
    EXPECT_NEAR(task_length_after_gap(0), 0.3, 1e-9);
    EXPECT_NEAR(task_length_after_gap(0.1), 0.3, 1e-9);
}

TEST(WorkerPauses, AGapIsASuspensionWhereTheKernelDoesNotCountWaits) {
    EXPECT_NEAR(task_length_after_gap(unknown), 0.3, 1e-9);
}

TEST(WorkerPauses, WaitingForACpuIsNoSuspension) {
    EXPECT_NEAR(task_length_after_gap(0.65), 1, 1e-9);
}

}  // namespace
}  // namespace gruppetto
