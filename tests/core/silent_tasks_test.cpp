// What `adaptive` does for tasks that report nothing.
#include <gtest/gtest.h>

#include "adaptive/late_hosts.hpp"
#include "checked_run.hpp"

namespace gruppetto::sim {
namespace {

// Two hosts of four workers. The first has a slower processor, and tasks may not be copied.
Scenario with_slow_host(double speed, std::uint64_t tasks) {
    Scenario scenario = farm_of(8, tasks, silent(10));
    spread_over_hosts(scenario, 4);
    scenario.policy = "adaptive";
    scenario.settings.idempotent = false;
    for (std::size_t index = 0; index < 4; ++index) scenario.workers[index].speed = speed;
    return scenario;
}

std::vector<TaskNumber> tasks_on_slow_host(const CheckedRun& run) {
    std::vector<TaskNumber> tasks;
    for (const AttemptFact& attempt : run.attempts) {
        if (number_of(attempt.worker) <= 4) tasks.push_back(attempt.tasks.first);
    }
    std::ranges::sort(tasks);
    return tasks;
}

// All other tasks take a second.
Scenario with_one_long_task(Seconds length,
                            const std::function<void(const Execution&, Behaviour&)>& alter = {}) {
    Scenario scenario = farm_of(8, 32);
    scenario.policy = "adaptive";
    scenario.behaviour = [=](const Execution& run) {
        Behaviour task = silent(run.task == 30 ? length : 1);
        if (alter && run.task == 30) alter(run, task);
        return task;
    };
    return scenario;
}

Seconds seconds_in_copies(const CheckedRun& run) {
    Seconds seconds = 0;
    for (const AttemptFact& attempt : run.attempts) seconds += attempt.copy ? attempt.seconds() : 0;
    return seconds;
}

TEST(Placement, KeepsOneWaveFromASlowHostThoughThatIsReadyFirst) {
    Scenario scenario = with_slow_host(0.2, 8);
    for (std::size_t index = 4; index < 8; ++index) scenario.workers[index].runner_start = 0.01;
    const CheckedRun run(scenario);
    EXPECT_TRUE(tasks_on_slow_host(run).empty());
    EXPECT_NEAR(run.result.makespan, 20, 0.05);
}

TEST(Placement, DoesNotWaitLongForAWorkerThatIsNotReady) {
    Scenario scenario = with_slow_host(1, 7);
    scenario.workers[7].runner_start = 60;
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 10.1, 0.05);
}

TEST(Placement, UsesASlowHostForWhatItCanFinishInTime) {
    // The good host alone needs 250 s, and both together no less than 167 s.
    const CheckedRun run(with_slow_host(0.5, 100));
    EXPECT_LE(run.result.makespan, 181);
    EXPECT_TRUE(run.decided(Action::copy).empty());
}

TEST(Placement, GivesASlowHostTheSmallestTasks) {
    Scenario scenario = with_slow_host(0.25, 0);
    scenario.jobs = {{}};
    const auto size_of = [](TaskNumber task) { return task <= 24 ? 1.0 : 10.0; };
    for (TaskNumber task = 1; task <= 40; ++task)
        scenario.jobs[0].push_back({.tasks = {task, 1}, .size = size_of(task)});
    scenario.behaviour = [&](const Execution& run) { return silent(size_of(run.task)); };
    const CheckedRun run(scenario);
    const std::vector<TaskNumber> tasks = tasks_on_slow_host(run);
    ASSERT_GE(tasks.size(), 12U);
    EXPECT_LE(tasks.back(), 24U);
    EXPECT_LT(run.result.makespan, 43);
}

TEST(Placement, ASlowerProcessorDoesNotKeepTasksThatSleepFromItsWorker) {
    Scenario scenario = with_slow_host(0.1, 8);
    scenario.behaviour = [](const Execution& run) {
        return Behaviour{.work = number_of(run.worker) <= 4 ? 1.0 : 10.0, .cpu_share = 0.001};
    };
    EXPECT_NEAR(CheckedRun(scenario).result.makespan, 10.5, 0.3);
}

TEST(Placement, TasksThatCheckpointTakeTurnsOnASlowHost) {
    Scenario scenario = with_slow_host(0.25, 8);
    scenario.behaviour = [](const Execution&) {
        return Behaviour{.work = 10, .points = 1000, .checkpoints = 100, .saving_cost = 0.001};
    };
    EXPECT_LT(CheckedRun(scenario).result.makespan, 1.15 * 80 / 5);
}

TEST(Placement, KeepsTheLastTasksFromAHostAfterOneRoundOfSlowOnes) {
    Scenario scenario = farm_of(16, 150, silent(10));
    spread_over_hosts(scenario, 4);
    scenario.policy = "adaptive";
    scenario.settings.idempotent = false;
    // The probe does not see this. Their fifth tasks end at 86 s, and sixth ones would at 136 s.
    for (std::size_t index = 0; index < 4; ++index) scenario.workers[index].io_loads = {{41, 0.2}};
    const CheckedRun run(scenario);
    EXPECT_EQ(tasks_on_slow_host(run).size(), 20U);
    EXPECT_NEAR(run.result.makespan, 110, 0.5);
}

// Four hosts of four workers.
std::map<HostId, double> late_hosts_among(const std::vector<double>& on_first, double elsewhere,
                                          bool runs = false) {
    std::vector<adaptive::LatestTask> tasks;
    for (std::uint32_t index = 0; index < 16; ++index)
        tasks.push_back({HostId{index / 4}, index < 4 ? on_first[index] : elsewhere, runs});
    return adaptive::speeds_of_late_hosts(tasks);
}

TEST(LateHosts, AreThoseWithMostTasksLongerThanAnyElsewhere) {
    using Speeds = std::map<HostId, double>;
    EXPECT_EQ(late_hosts_among({5, 4, 3, 1}, 1), (Speeds{{HostId{0}, 0.25}}));
    EXPECT_EQ(late_hosts_among({2, 2, 2, 2}, 1, true), (Speeds{{HostId{0}, 0.25}}));
    EXPECT_EQ(late_hosts_among({100, 100, 100, 1}, 1), (Speeds{{HostId{0}, 1.0 / 16}}));
    EXPECT_EQ(late_hosts_among({100, 100, 1, 1}, 1), Speeds{});
    EXPECT_EQ(late_hosts_among({1.2, 1.2, 1.2, 1.2}, 1), Speeds{});
}

TEST(LateHosts, DoNotIncludeOneThatMerelyStartedItsLongTasksFirst) {
    EXPECT_TRUE(late_hosts_among({3.1, 3.1, 3.1, 3.1}, 3, true).empty());
}

TEST(Rescues, ATaskOnAHostThatSickensIsCopiedWithoutWaitingForItsPeers) {
    Scenario scenario = with_slow_host(1, 4);
    scenario.settings.idempotent = true;
    for (std::size_t index = 0; index < 4; ++index) scenario.workers[index].cpu_loads = {{2, 0.1}};
    EXPECT_LT(CheckedRun(scenario).result.makespan, 15);
}

TEST(Rescues, AHangIsEndedThoughOnlyASlowerProcessorIsLeftForIt) {
    for (const char* policy : {"adaptive", "iqr"}) {
        Scenario scenario = farm_of(2, 6);
        scenario.policy = policy;
        scenario.workers[1].speed = 0.3;
        scenario.behaviour = [](const Execution& run) {
            return Behaviour{
                .hangs_at =
                    number_of(run.worker) == 1 && run.start > 2 && run.start < 2.5 ? 0.5 : never};
        };
        const CheckedRun run(scenario);
        EXPECT_EQ(run.results(), 6U) << policy;
        EXPECT_EQ(run.decided(Action::copy).at(0).target, WorkerId{2});
    }
}

TEST(Bets, ACopyOfAMerelyLongTaskIsSoonGivenUp) {
    const CheckedRun run(with_one_long_task(100));
    EXPECT_NEAR(run.result.makespan, 103, 0.1);
    EXPECT_GT(run.decided(Action::copy).size(), 0U);
    EXPECT_LT(seconds_in_copies(run), 0.025 * 8 * 103);
}

TEST(Bets, AreNotMadeOnABudgetOfNothingUntilATaskIsOverdue) {
    Scenario scenario = with_one_long_task(2.5);
    scenario.policy = "adaptive:budget=0";
    EXPECT_TRUE(CheckedRun(scenario).decided(Action::copy).empty());
    scenario.policy = "adaptive:budget=1";
    EXPECT_FALSE(CheckedRun(scenario).decided(Action::copy).empty());
}

TEST(Bets, EndAHangThatSpinsEvenInALargeTask) {
    for (const Seconds length : {1.0, 8.0}) {
        const CheckedRun run(with_one_long_task(length, [](const Execution& one, Behaviour& task) {
            if (one.number == 1) task.work = 1e9;
        }));
        EXPECT_EQ(run.results(), 32U) << length;
        EXPECT_LT(run.result.makespan, length == 1 ? 7 : 60) << length;
        EXPECT_TRUE(run.decided(Action::stall).empty());
    }
}

TEST(Bets, AreNotEvenProposedWhereCopiesAreRuledOut) {
    Scenario scenario = with_one_long_task(100);
    scenario.settings.idempotent = false;
    EXPECT_TRUE(CheckedRun(scenario).decided(Action::refuse).empty());
}

TEST(Steps, TheLastWorkerInAStepIsNotItsOwnYardstick) {
    const auto makespan_with = [](StepId second, double its_unit) {
        Scenario scenario = farm_of(8, 0);
        scenario.policy = "adaptive";
        scenario.workers[2].io_loads = {{0, 0.1}};
        scenario.jobs = {{Work{.tasks = {1, 8}}, Work{.tasks = {9, 14}, .step = second}}};
        scenario.behaviour = [=](const Execution& run) {
            return run.task <= 8 ? reporting(4) : Behaviour{.work = 1, .points = 100 * its_unit};
        };
        return CheckedRun(scenario).result.makespan;
    };
    const Seconds as_one_step = makespan_with(StepId{0}, 1);
    EXPECT_LT(as_one_step, 11);
    EXPECT_LT(makespan_with(StepId{1}, 1000), 1.03 * as_one_step);
}

}  // namespace
}  // namespace gruppetto::sim
