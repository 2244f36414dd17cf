// The adaptive policy, and tasks that move.
#include <gtest/gtest.h>

#include "base/draws.hpp"
#include "checked_run.hpp"

namespace gruppetto::sim {
namespace {

Behaviour checkpointing(Seconds work, Seconds cost = 0.01) {
    return {.work = work, .points = 100 * work, .checkpoints = 100 * work, .saving_cost = cost};
}

// The first `slow` workers are ten times slower, in a way that only their tasks show.
Scenario adaptive_farm(std::size_t workers, std::size_t slow, std::uint64_t tasks,
                       const Behaviour& each) {
    Scenario scenario = farm_of(workers, tasks, each);
    scenario.policy = "adaptive";
    for (std::size_t index = 0; index < slow; ++index)
        scenario.workers[index].io_loads = {{0, 0.1}};
    return scenario;
}

Seconds waste_of(const CheckedRun& run) {
    Seconds waste = 0;
    for (const AttemptFact& attempt : run.attempts) {
        if (attempt.outcome == Outcome::cancelled) waste += attempt.end - attempt.start;
    }
    return waste;
}

TEST(Adaptive, SeesWhatTheIqrRuleCannot) {
    EXPECT_NEAR(CheckedRun(adaptive_farm(2, 1, 2, reporting(4))).result.makespan, 8, 0.1);
    EXPECT_NEAR(CheckedRun(adaptive_farm(8, 4, 16, reporting(1))).result.makespan, 4, 0.1);
    EXPECT_NEAR(CheckedRun(adaptive_farm(8, 1, 8, silent(4))).result.makespan, 8, 0.3);
}

TEST(Adaptive, KeepsTheLastTasksFromASlowWorkerWithoutACopy) {
    Scenario scenario = adaptive_farm(8, 1, 78, reporting(1));
    scenario.settings.idempotent = false;
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 11, 0.1);
    scenario.policy = "iqr";
    scenario.jobs = {{Work{.tasks = {1, 85}}}};
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 20, 0.1);
    scenario.policy = "adaptive";
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 12, 0.1);
}

TEST(Adaptive, RotatesOneWaveOfTasksThatCheckpoint) {
    Scenario scenario = adaptive_farm(8, 1, 8, checkpointing(4));
    scenario.settings.idempotent = false;
    const CheckedRun run(scenario);
    EXPECT_LT(run.result.makespan, 1.1 * 32 / 7.1);
    EXPECT_EQ(waste_of(run), 0);
    const CheckedRun costly(adaptive_farm(8, 1, 8, checkpointing(4, 0.2)));
    EXPECT_LT(costly.decided(Action::move).size(), run.decided(Action::move).size() / 2);
    EXPECT_LT(costly.result.makespan, 8.1);
}

TEST(Adaptive, BigButSteadyGetsNoCopy) {
    Scenario scenario = adaptive_farm(4, 0, 12, {});
    scenario.behaviour = [](const Execution& run) { return reporting(run.task == 9 ? 10 : 1); };
    EXPECT_TRUE(CheckedRun(scenario).decided(Action::copy).empty());
}

TEST(Adaptive, AMerelyLongTaskCostsOneBriefTrialAndItsWorkerIsCleared) {
    Scenario scenario = adaptive_farm(8, 0, 16, {});
    scenario.behaviour = [](const Execution& run) {
        return Behaviour{.work = run.task == 1 ? 30.0 : 1.0, .points = 1};
    };
    const CheckedRun run(scenario);
    EXPECT_NEAR(run.result.makespan, 30, 0.01);
    EXPECT_EQ(run.decided(Action::copy).size(), 1U);
    EXPECT_LT(waste_of(run), 1);
    EXPECT_EQ(run.workers_with(Action::clear), run.workers_with(Action::flag));
}

TEST(Adaptive, SlowNodeIsAvoidedOnlyUntilItRecovers) {
    Scenario scenario = adaptive_farm(4, 0, 100, silent(1));
    scenario.jobs = {{Work{.tasks = {1, 50}}}, {Work{.tasks = {51, 50}}}};
    scenario.workers[0].loads = {{0, 0.2}, {16, 1}};
    const CheckedRun run(scenario);
    for (const Decision& copy : run.decided(Action::copy))
        EXPECT_TRUE(copy.time > 16 || number_of(copy.target) != 1);
    EXPECT_NEAR(run.result.makespan, 16 + 13, 0.3);
}

TEST(Adaptive, TriesAgainWhereSlownessIsLuck) {
    Scenario scenario = adaptive_farm(8, 0, 40, {});
    scenario.behaviour = [](const Execution& run) {
        const bool unlucky =
            (run.task % 7 == 0 && run.number == 1) || (run.task == 35 && run.number == 2);
        return Behaviour{.work = unlucky ? 50.0 : 5.0, .points = 500};
    };
    const CheckedRun run(scenario);
    EXPECT_EQ(run.attempts_of(35).size(), 3U);
    EXPECT_LT(run.result.makespan, 50);
}

TEST(Adaptive, EndsAHangThoughTheOnlyIdleWorkerLooksSlow) {
    // An idle worker gets no chance to make up for its one late task.
    Scenario scenario = adaptive_farm(2, 0, 6, {});
    scenario.behaviour = [](const Execution& run) {
        Behaviour task{.work = run.task == 2 ? 0.015 : 2e-5};
        if (run.task == 1 && run.number == 1) task.hangs_at = 0;
        return task;
    };
    EXPECT_LT(CheckedRun(scenario).result.makespan, 1.25);
}

TEST(Adaptive, EndsAHangBeforeAnyTaskHasFinished) {
    for (const char* policy : {"adaptive", "adaptive:goal=energy"}) {
        Scenario scenario = adaptive_farm(2, 0, 1, {});
        scenario.policy = policy;
        scenario.jobs[0][0].expected_seconds = 2;
        scenario.behaviour = [](const Execution& run) {
            return Behaviour{.work = 2, .hangs_at = run.number == 1 ? 0 : never};
        };
        EXPECT_NEAR(CheckedRun(scenario).result.makespan, 3 * 2 + 2, 0.3) << policy;
    }
}

TEST(Adaptive, UsesASlowWorkerAgainWhenTheGoodOneHangs) {
    Scenario scenario = adaptive_farm(2, 1, 14, {});
    scenario.behaviour = [](const Execution& run) {
        Behaviour task = reporting(1);
        if (run.task == 12 && run.number == 1) task.hangs_at = 0.9;
        return task;
    };
    scenario.horizon = 1000;
    // The stall shows at 12 s. The copy starts at the next tick and overtakes it 9 s later, which
    // its next report shows, within a fortieth of its age. Two tasks are then left.
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 12.1 + 9 + 2, 9.0 / 40);
}

TEST(Adaptive, CostsNothingOnAHealthyCluster) {
    for (const double points : {0, 100}) {
        Scenario scenario = adaptive_farm(16, 0, 100, {});
        scenario.behaviour = [=](const Execution& run) {
            const Seconds work = Draws{run.task}.between(8, 12);
            return Behaviour{.work = work, .points = points * work};
        };
        const CheckedRun run(scenario);
        scenario.policy = "none";
        EXPECT_LT(run.result.makespan, 1.01 * CheckedRun(scenario).result.makespan);
        EXPECT_LT(waste_of(run), 0.02 * 1000);
    }
}

TEST(Adaptive, ForEnergyRacesLess) {
    for (const Behaviour& each : {reporting(4), silent(4)}) {
        Scenario scenario = adaptive_farm(8, 0, 8, each);
        scenario.workers[0].io_loads = {{0, each.points > 0 ? 0.1 : 0.6}};
        const CheckedRun for_time(scenario);
        scenario.policy = "adaptive:goal=energy";
        const CheckedRun for_energy(scenario);
        EXPECT_LT(waste_of(for_energy), waste_of(for_time));
        EXPECT_LT(for_energy.result.makespan, 1.01 * for_time.result.makespan);
    }
}

TEST(Adaptive, OnlyTheLongProbeSeesACpuThatIsTakenAway) {
    Scenario scenario = adaptive_farm(5, 0, 4, silent(4));
    scenario.workers[0].loads = {{0, 0.1}};
    scenario.settings.idempotent = false;
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 40, 0.1);
    scenario.policy = "adaptive:probe=yes";
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 4 + Probe::long_length, 0.01);
}

TEST(Checkpoints, LetATaskOutlastSeveralTimeLimits) {
    Scenario scenario = farm_of(2, 2, checkpointing(25));
    for (const Seconds end : {10, 21, 32})
        scenario.interruptions.push_back({Interruption::Kind::deadline, end});
    scenario.most_sessions = 3;
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 27, 0.1);
}

TEST(Checkpoints, AreAskedForSoRarelyThatTheyCostUnderOnePercent) {
    struct Counter : Observer {
        void sent(WorkerId /*worker*/, const ToWorker& message) override {
            saves += std::holds_alternative<Save>(message) ? 1 : 0;
        }
        double saves = 0;
    } counter;
    simulate(farm_of(1, 1, checkpointing(1000, 0.5)), counter);
    EXPECT_GT(counter.saves, 1);
    EXPECT_LT(counter.saves * 0.5, 0.01 * 1000);
}

}  // namespace
}  // namespace gruppetto::sim
