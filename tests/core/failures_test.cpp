// Workers that vanish, nodes and inputs that fail, and runs that end early.
#include <gtest/gtest.h>

#include "checked_run.hpp"

namespace gruppetto::sim {
namespace {

TEST(Silence, OneWorkerKilledFrozenOrCutOffCostsLittleTime) {
    for (const auto kind : {Outage::Kind::death, Outage::Kind::freeze, Outage::Kind::cut}) {
        Scenario scenario = farm_of(8, 32);
        scenario.workers[4].outages = {{kind, 1.5}};
        const CheckedRun run(scenario);
        EXPECT_EQ(run.results(), 32U);
        EXPECT_LE(run.result.ended_at, 5.5);
        EXPECT_EQ(run.workers_with(Action::silent), WorkerNumbers{5});
    }
}

TEST(Silence, ATaskThatIsNotIdempotentWaitsUntilItsWorkerIsLost) {
    Scenario scenario = farm_of(2, 1, reporting(30));
    scenario.settings.idempotent = false;
    scenario.workers[0].outages = {{Outage::Kind::cut, 1}};
    const CheckedRun run(scenario);
    ASSERT_EQ(run.attempts.size(), 2U);
    EXPECT_EQ(run.attempts[0].outcome, Outcome::lost);
    EXPECT_NEAR(run.attempts[1].start, 1 + scenario.settings.timing.lost_after, 0.2);
}

TEST(Silence, AWorkerThatWakesHasItsStaleResultRefusedAndRejoins) {
    Scenario scenario = farm_of(2, 60);
    scenario.settings.idempotent = false;
    scenario.workers[0].outages = {{Outage::Kind::freeze, 0.5, 15}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.workers_with(Action::lost), WorkerNumbers{1});
    EXPECT_EQ(run.workers_with(Action::rejoin), WorkerNumbers{1});
    EXPECT_EQ(run.attempts_of(1).back().worker, WorkerId{2});
    EXPECT_NEAR(run.result.makespan, 15 + (60 - 15) / 2.0, 0.6);
}

TEST(Silence, AMasterThatWasFrozenBlamesNoWorker) {
    Scenario scenario = farm_of(4, 20);
    scenario.master_freezes = {{Outage::Kind::freeze, 1.5, 6}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.attempts.size(), 20U);
    EXPECT_TRUE(run.decisions.empty());
}

TEST(Silence, ARunThatLosesEveryWorkerEndsAndResumes) {
    Scenario scenario = farm_of(2, 10);
    for (WorkerModel& worker : scenario.workers) worker.outages = {{Outage::Kind::death, 2.5}};
    const CheckedRun first(scenario);
    EXPECT_EQ(first.result.end, SimulationEnd::all_lost);
    EXPECT_EQ(first.results(), 4U);
    scenario.most_sessions = 2;
    EXPECT_EQ(CheckedRun(scenario).results(), 10U);
}

TEST(Silence, SkewedClocksDoNotShowInTheRecord) {
    Scenario scenario = farm_of(2, 6);
    scenario.nodes = {{.clock_offset = 86'400}, {.clock_offset = -3600}};
    const CheckedRun run(scenario);
    for (const TaskNumber task : {5U, 6U}) {
        EXPECT_NEAR(run.attempts_of(task).at(0).start, 2, 0.01);
        EXPECT_NEAR(run.attempts_of(task).at(0).end, 3, 0.01);
    }
}

TEST(Failures, bystander) {
    for (const bool idempotent : {false, true}) {
        Scenario scenario = farm_of(2, 2000, silent(1e-3));
        scenario.settings.idempotent = idempotent;
        scenario.jobs[0][0].largest_batch = 3;
        scenario.workers[0].outages = {{Outage::Kind::death, 0.25}};
        const CheckedRun run(scenario);
        EXPECT_EQ(run.tasks_with(Outcome::lost), 6U);
        EXPECT_EQ(run.results(), 2000U);  // with no retry allowed
    }
}

TEST(Failures, black_hole) {
    for (const std::uint32_t retries : {0U, 1U, 3U}) {
        for (const std::size_t per_host : {1U, 4U}) {
            SCOPED_TRACE(fmt::format("{} retries, {} workers a host", retries, per_host));
            Scenario scenario = farm_of(4 * per_host, 1000);
            scenario.settings.retries = retries;
            spread_over_hosts(scenario, per_host);
            WorkerNumbers broken;
            for (std::uint32_t worker = 1; worker <= per_host; ++worker) {
                scenario.workers[worker - 1].broken_from = 0;
                broken.insert(worker);
            }
            const CheckedRun run(scenario);
            EXPECT_EQ(run.results(), 1000U);
            EXPECT_EQ(run.workers_with(Action::bench), broken);
            EXPECT_EQ(run.workers_with(Action::readmit), broken);
            EXPECT_LT(run.tasks_with(Outcome::failed), 15 * per_host);
        }
    }
}

TEST(Failures, black_hole_ThatOpensAtAnyMomentCostsNoTask) {
    for (int tenths = 0; tenths < 60; tenths += 5) {
        Scenario scenario = farm_of(4, 24);
        scenario.workers[0].broken_from = 0.1 * tenths;
        scenario.settings.retries = 1;
        EXPECT_EQ(CheckedRun(scenario).results(), 24U) << "at " << 0.1 * tenths;
    }
}

TEST(Failures, bad_input) {
    for (const std::size_t workers : {1U, 4U}) {
        for (const std::uint32_t retries : {0U, 2U}) {
            for (const std::uint64_t good : {0U, 40U}) {
                SCOPED_TRACE(
                    fmt::format("{} workers, {} retries, {} good", workers, retries, good));
                Scenario scenario = farm_of(workers, 20 + good);
                scenario.settings.retries = retries;
                scenario.behaviour = [good](const Execution& one) {
                    const bool bad = one.task > good / 2 && one.task <= good / 2 + 20;
                    return bad ? Behaviour{.work = 0.005, .fails = true} : reporting(1);
                };
                const CheckedRun run(scenario);
                EXPECT_EQ(run.result.end, SimulationEnd::finished);
                EXPECT_EQ(run.results(), good);
                EXPECT_TRUE(run.decided(Action::bench).empty());
                EXPECT_EQ(run.tasks_with(Outcome::failed),
                          20 * (retries + 1) + run.decided(Action::recheck).size());
            }
        }
    }
}

TEST(Failures, TheLastWorkerComesOffTheBench) {
    Scenario scenario = farm_of(2, 30);
    scenario.workers[0].broken_from = 0;
    scenario.workers[1].outages = {{Outage::Kind::death, 5}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::finished);
    ASSERT_EQ(run.decided(Action::bench).size(), 1U);
    EXPECT_LT(run.decided(Action::readmit).at(0).time, 7);
}

TEST(Ending, drain_StartsNoTaskThatIsExpectedToOutlastTheAllocation) {
    Scenario scenario = farm_of(4, 8, reporting(100));
    scenario.jobs[0][0].expected_seconds = 100;
    scenario.interruptions = {{Interruption::Kind::deadline, 60}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::out_of_time);
    EXPECT_TRUE(run.assignments.empty());
}

TEST(Ending, drain_LearnsHowLongTasksTake) {
    Scenario scenario = farm_of(4, 12, reporting(100));
    scenario.interruptions = {{Interruption::Kind::deadline, 160}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::out_of_time);
    EXPECT_EQ(run.assignments.size(), 4U);
    EXPECT_EQ(run.results(), 4U);
    EXPECT_NEAR(run.result.ended_at, 100, 0.1);
}

TEST(Ending, drain_StillRunsShortTasksBehindLongOnes) {
    Scenario scenario = farm_of(2, 0);
    scenario.jobs = {{Work{.tasks = {1, 4}, .step = StepId{1}, .expected_seconds = 100},
                      Work{.tasks = {5, 6}, .step = StepId{2}, .expected_seconds = 1}}};
    scenario.interruptions = {{Interruption::Kind::deadline, 60}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::out_of_time);
    EXPECT_EQ(run.results(), 6U);
    EXPECT_TRUE(run.attempts_of(1).empty());
}

TEST(Ending, drain_TakesTasksBackUpWhenTheirKindProvesQuicker) {
    Scenario scenario = farm_of(2, 0);
    scenario.jobs = {{Work{.tasks = {1, 4}, .expected_seconds = 100}, Work{.tasks = {5, 1}}}};
    scenario.interruptions = {{Interruption::Kind::deadline, 60}};
    EXPECT_EQ(CheckedRun(scenario).result.end, SimulationEnd::finished);
}

TEST(Ending, drain_OnRequestLetsRunningTasksFinish) {
    Scenario scenario = farm_of(4, 40);
    scenario.interruptions = {{Interruption::Kind::drain, 1.5}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::interrupted);
    EXPECT_EQ(run.attempts.size(), 8U);
    EXPECT_EQ(run.results(), 8U);
}

TEST(Ending, drain_HaltsATaskWhoseFirstCheckpointComesLater) {
    Scenario scenario = farm_of(2, 2, {.work = 100, .points = 100, .checkpoints = 9});
    scenario.interruptions = {{Interruption::Kind::drain, 1.5}};
    EXPECT_EQ(CheckedRun(scenario).tasks_with(Outcome::saved), 2U);

    scenario.interruptions.clear();
    scenario.nodes = {{.workers = 1}, {.workers = 1, .drains_after = 1.5}};
    EXPECT_EQ(CheckedRun(scenario).tasks_with(Outcome::saved), 1U);
}

TEST(Ending, not_a_retry) {
    Scenario scenario = farm_of(3, 1);
    scenario.settings.retries = 1;
    scenario.most_sessions = 4;
    for (const Seconds end : {60, 120, 180}) {
        scenario.interruptions.push_back({Interruption::Kind::deadline, end});
    }
    scenario.behaviour = [](const Execution& one) {
        return Behaviour{.work = 100, .fails = one.number == 4};
    };
    const CheckedRun run(scenario);
    std::vector<Outcome> outcomes;
    outcomes.reserve(run.attempts.size());
    for (const AttemptFact& attempt : run.attempts) outcomes.push_back(attempt.outcome);
    using enum Outcome;
    EXPECT_EQ(outcomes, (std::vector{interrupted, interrupted, interrupted, failed, succeeded}));
    EXPECT_EQ(run.assignments.size(), outcomes.size());
}

TEST(Ending, not_a_retry_IsNotPassedToAWorkerThatIsAboutToDie) {
    Scenario scenario = farm_of(3, 1, reporting(50));
    scenario.jobs[0][0].expected_seconds = 50;
    scenario.workers[0].outages = {{Outage::Kind::death, 20}};
    scenario.interruptions = {{Interruption::Kind::deadline, 60}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::out_of_time);
    EXPECT_EQ(run.assignments.size(), 1U);
}

TEST(Ending, AResumeRunsOnlyWhatHasNoResult) {
    Scenario scenario = farm_of(4, 20);
    scenario.most_sessions = 2;
    scenario.interruptions = {{Interruption::Kind::crash, 2.5}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 20U);
    EXPECT_EQ(run.assignments.size(), 20U + 4);
}

}  // namespace
}  // namespace gruppetto::sim
