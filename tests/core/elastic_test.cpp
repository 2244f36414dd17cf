// Nodes that join, leave and come back, and masters that follow each other.
#include <gtest/gtest.h>

#include "checked_run.hpp"

namespace gruppetto::sim {
namespace {

// Two nodes of two workers, with tasks that must not overlap themselves.
Scenario two_nodes(std::uint64_t tasks, const Behaviour& each) {
    Scenario scenario = farm_of(4, tasks, each);
    scenario.settings.idempotent = false;
    scenario.policy = "adaptive";
    spread_over_hosts(scenario, 2);
    scenario.nodes = {{.workers = 2}, {.workers = 2}};
    return scenario;
}

Scenario with_takeover(Scenario scenario, Interruption::Kind kind, Seconds at) {
    scenario.interruptions = {{kind, at}};
    scenario.most_sessions = 2;
    for (NodeModel& node : scenario.nodes) node.finds_new_master_after = 0.3;
    return scenario;
}

std::vector<Seconds> starts_of(const CheckedRun& run, TaskNumber task) {
    std::vector<Seconds> starts;
    for (const Execution& execution : run.executions) {
        if (execution.task == task) starts.push_back(execution.start);
    }
    return starts;
}

TEST(Leaving, ANodeTakesOnlyWhatItCanFinishAndThenLeaves) {
    Scenario scenario = two_nodes(20, silent(10));
    scenario.nodes[1].time_limit = 25;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 20U);
    EXPECT_EQ(run.attempts.size(), 20U);
    EXPECT_EQ(run.workers_with(Action::leave), (WorkerNumbers{3, 4}));
    EXPECT_NEAR(run.decided(Action::leave).at(0).time, 20, 0.5);
    EXPECT_TRUE(run.decided(Action::lost).empty());
}

TEST(Leaving, SmallTasksUseTheTimeThatLargeOnesCannot) {
    Scenario scenario = two_nodes(0, {});
    scenario.jobs = {{Work{.tasks = {1, 12}, .size = 10}, Work{.tasks = {13, 8}, .size = 1}}};
    scenario.behaviour = [](const Execution& execution) {
        return silent(execution.task <= 12 ? 10 : 1);
    };
    scenario.nodes[1].time_limit = 15;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.attempts.size(), 20U);
    for (TaskNumber task = 13; task <= 20; ++task)
        EXPECT_GE(number_of(run.attempts_of(task).at(0).worker), 3U) << task;
}

TEST(Leaving, ATaskThatCheckpointsIsHandedOverAtTheDeadline) {
    Scenario scenario = two_nodes(4, {.work = 100, .points = 100, .checkpoints = 2000});
    scenario.nodes[1].time_limit = 60;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 4U);
    EXPECT_EQ(run.tasks_with(Outcome::interrupted) + run.tasks_with(Outcome::lost), 0U);
    EXPECT_LT(run.result.makespan, 141);
}

TEST(Leaving, ANodeThatDrainsFinishesWhatItRuns) {
    Scenario scenario = two_nodes(12, silent(10));
    scenario.nodes[1].drains_after = 1;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.attempts.size(), 12U);
    EXPECT_NEAR(run.decided(Action::leave).at(0).time, 10, 0.5);
}

TEST(Restarts, TheTasksOfAKilledAgentDoNotWaitForItsLease) {
    Scenario scenario = two_nodes(4, silent(10));
    scenario.nodes[1].outages = {{Outage::Kind::death, 2}};
    scenario.nodes[1].restarts_after = 0.1;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.workers_with(Action::restart), (WorkerNumbers{3, 4}));
    EXPECT_LT(run.result.makespan, 12.5);
}

TEST(Restarts, ATaskThatKillsEachAgentFailsAndNoOther) {
    Scenario scenario = two_nodes(30, {});
    scenario.behaviour = [](const Execution& execution) {
        return Behaviour{.kills_node = execution.task == 7};
    };
    for (NodeModel& node : scenario.nodes) node.restarts_after = 0.1;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::finished);
    EXPECT_EQ(run.results(), 29U);
    EXPECT_EQ(starts_of(run, 7).size(), losses_to_fail);
}

TEST(Takeover, RunningTasksGoOnUnderTheNextMaster) {
    for (const auto kind :
         {Interruption::Kind::master_dies, Interruption::Kind::master_hands_over}) {
        const CheckedRun run(with_takeover(two_nodes(12, silent(10)), kind, 15));
        EXPECT_EQ(run.adoptions.size(), 4U);
        EXPECT_EQ(run.executions.size(), 12U);
        EXPECT_LT(run.result.makespan, 30.1);
    }
}

TEST(Takeover, ATaskThatEndsWhileThereIsNoMasterDoesNotRunAgain) {
    Scenario scenario = with_takeover(two_nodes(8, silent(10)), Interruption::Kind::master_dies, 8);
    for (NodeModel& node : scenario.nodes) node.finds_new_master_after = 4;
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 8U);
    EXPECT_EQ(run.executions.size(), 8U);
}

TEST(Takeover, OnlyTheLongTasksOfAMissingNodeWaitForItsLongLease) {
    Scenario scenario = two_nodes(0, {});
    scenario.policy = "none";
    scenario.jobs = {{Work{.tasks = {1, 3000}}}};
    scenario.behaviour = [](const Execution& execution) {
        return silent(execution.task == 3 ? 1000 : 1);
    };
    scenario.horizon = 5000;
    scenario = with_takeover(scenario, Interruption::Kind::master_dies, 600);
    scenario.nodes[1].outages = {{Outage::Kind::cut, 600}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 3000U);
    ASSERT_EQ(run.attempts_of(3).size(), 1U);
    EXPECT_GT(starts_of(run, 3).at(1), 600 + 0.8 * 60);
    const auto resumed = std::ranges::find_if(
        run.executions, [](const Execution& execution) { return execution.start > 601; });
    EXPECT_LT(resumed->start, 600 + scenario.settings.timing.lost_after);
}

Scenario with_older_node(const std::string& processor) {
    Scenario scenario = farm_of(12, 240, reporting(2));
    scenario.settings.idempotent = false;
    scenario.policy = "adaptive";
    spread_over_hosts(scenario, 4);
    scenario.nodes = {{.workers = 4}, {.workers = 4}, {.workers = 4, .processor = processor}};
    for (std::size_t index = 8; index < 12; ++index) scenario.workers[index].speed = 0.4;
    return scenario;
}

TEST(UnequalNodes, AnOlderProcessorIsUsedByItsSpeedAndIsNotCalledSlow) {
    EXPECT_EQ(CheckedRun(with_older_node("")).workers_with(Action::flag),
              (WorkerNumbers{9, 10, 11, 12}));
    const CheckedRun run(with_older_node("older"));
    EXPECT_TRUE(run.decided(Action::flag).empty());
    EXPECT_TRUE(run.decided(Action::flag_host).empty());
    const Seconds ideal = 240 * 2 / (8 + 4 * 0.4);
    EXPECT_LT(run.result.makespan, 1.05 * ideal);
}

TEST(UnequalNodes, TheLastTasksAreKeptFromAnOlderProcessor) {
    for (const Behaviour& each : {reporting(2), silent(2)}) {
        const auto makespan = [&](const std::string& processor, const std::string& policy) {
            Scenario scenario = with_older_node(processor);
            scenario.policy = policy;
            scenario.jobs = {{Work{.tasks = {1, 52}}}};
            scenario.behaviour = [each](const Execution&) { return each; };
            return CheckedRun(scenario).result.makespan;
        };
        EXPECT_EQ(makespan("older", "adaptive"), makespan("", "adaptive"));
        EXPECT_LT(makespan("older", "adaptive"), 0.9 * makespan("older", "none"));
    }
}

TEST(UnequalNodes, ASickWorkerIsToldFromItsEquallyOldPeers) {
    Scenario scenario = with_older_node("older");
    scenario.workers[9].cpu_loads = {{5, 0.3}};
    EXPECT_EQ(CheckedRun(scenario).workers_with(Action::flag), WorkerNumbers{10});
}

}  // namespace
}  // namespace gruppetto::sim
