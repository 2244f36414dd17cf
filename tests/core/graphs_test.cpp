// Tasks that come after each other, and tasks with shapes, in virtual time.
#include <gtest/gtest.h>

#include "base/draws.hpp"
#include "checked_run.hpp"
#include "graph_scenario.hpp"

namespace gruppetto::sim {
namespace {

struct Planned {
    std::string attributes;
    Seconds seconds = 1;
    bool fails = false;
};

Scenario campaign_on(std::uint32_t nodes, std::uint32_t cpus_each,
                     const std::vector<Planned>& tasks) {
    Scenario scenario = farm_of(std::size_t{nodes} * cpus_each, tasks.size());
    spread_over_hosts(scenario, cpus_each);
    scenario.nodes.assign(nodes, {.workers = cpus_each});
    scenario.policy = "adaptive";
    std::vector<std::string> attributes;
    attributes.reserve(tasks.size());
    for (const Planned& task : tasks) attributes.push_back(task.attributes);
    give_attributes(scenario, attributes);
    scenario.behaviour = [tasks](const Execution& execution) {
        const Planned& task = tasks[execution.task - 1];
        return Behaviour{.work = task.seconds, .fails = task.fails};
    };
    return scenario;
}

Seconds start_of(const CheckedRun& run, TaskNumber task) {
    return run.attempts_of(task).at(0).start;
}

Seconds last_end_of(const CheckedRun& run) {
    return std::ranges::max(run.attempts, {}, &AttemptFact::end).end;
}

TEST(Graphs, AFailureSkipsOnlyWhatComesAfterIt) {
    const CheckedRun run(campaign_on(1, 2,
                                     {{"name=bad", 1, true},
                                      {"name=good"},
                                      {"name=child after=bad"},
                                      {"after=child,good"},
                                      {"after=good"}}));
    EXPECT_EQ(run.results(), 2U);
    EXPECT_TRUE(run.attempts_of(3).empty() && run.attempts_of(4).empty());
    EXPECT_EQ(run.attempts_of(5).size(), 1U);
}

TEST(Graphs, AWorkerIsKeptForTheChildOnTheLongestPath) {
    Scenario scenario =
        campaign_on(1, 1, {{"time=30", 30}, {"name=head time=1"}, {"time=60 after=head", 60}});
    scenario.commit_delay = 0.2;
    const CheckedRun run(scenario);
    EXPECT_LT(start_of(run, 3), start_of(run, 1));
}

TEST(Graphs, ASlowCommitKeepsNoWorkerIdleForLong) {
    Scenario scenario =
        campaign_on(1, 1, {{"time=30", 30}, {"name=head time=1"}, {"time=60 after=head", 60}});
    scenario.commit_delay = 100;
    EXPECT_LT(start_of(CheckedRun(scenario), 1), 2.5);
}

TEST(Graphs, PathsAreLearnedFromTheFirstTasksOfEachStep) {
    // Each long task comes after a short one, and the fillers would leave them to the end.
    std::vector<Planned> tasks(40, {"step=filler", 2});
    for (int sample = 0; sample < 4; ++sample) {
        tasks.push_back({fmt::format("step=split name=split{}", sample), 1});
        tasks.push_back({fmt::format("step=long after=split{} name=long{}", sample, sample), 10});
        tasks.push_back({fmt::format("step=last after=long{}", sample), 10});
    }
    const Seconds all_work = 40 * 2 + 4 * 21;
    EXPECT_LT(last_end_of(CheckedRun(campaign_on(1, 6, tasks))), 1.1 * all_work / 6);
}

TEST(Graphs, AStragglerOnTheLongestPathIsCopiedWhileOtherWorkWaits) {
    std::vector<Planned> tasks{{"name=head time=10", 10}, {"after=head time=100", 100}};
    tasks.insert(tasks.end(), 300, {"time=1", 1});
    Scenario scenario = campaign_on(4, 1, tasks);
    scenario.workers[0].loads = {{0.5, 0.05}};
    const CheckedRun run(scenario);
    ASSERT_EQ(run.attempts_of(1).size(), 2U);
    EXPECT_LT(start_of(run, 2), 25);
}

TEST(Shapes, NarrowTasksBackfillAndDoNotDelayAWideOne) {
    std::vector<Planned> tasks{{"time=10 priority=2", 10}, {"cpus=4 time=5 priority=1", 5}};
    tasks.insert(tasks.end(), 6, {"time=20", 20});
    tasks.insert(tasks.end(), 6, {"time=4", 4});
    const CheckedRun run(campaign_on(1, 4, tasks));
    EXPECT_NEAR(start_of(run, 2), 10, 0.2);
    for (TaskNumber task = 3; task <= 8; ++task) EXPECT_GT(start_of(run, task), 15);
    for (TaskNumber task = 9; task <= 14; ++task) EXPECT_LT(start_of(run, task), 5);
}

// On every node some task is always late, which must not send the reservation round for ever.
TEST(Shapes, AWideTaskDoesNotStarveAmongNarrowOnesOfUnevenLength) {
    Draws draws{4};
    std::vector<Planned> tasks{{"name=first priority=2", 10}, {"cpus=16 priority=1 after=first"}};
    while (tasks.size() < 4000) tasks.push_back({"cpus=1", std::exp(draws.normal())});
    Scenario scenario = campaign_on(4, 16, tasks);
    // Under half of the time that the narrow ones need.
    scenario.horizon = 10 + std::ranges::max(tasks, {}, &Planned::seconds).seconds;
    EXPECT_EQ(CheckedRun(scenario).attempts_of(2).size(), 1U);
}

TEST(Shapes, AReservationLeavesANodeWhoseTaskHangs) {
    std::vector<Planned> tasks{{"priority=3 time=1", 1000},
                               {"name=first priority=2 time=1"},
                               {"cpus=4 priority=1 after=first"}};
    for (int task = 0; task < 300; ++task) tasks.push_back({"time=3", 2 + 0.2 * (task % 5)});
    Scenario scenario = campaign_on(2, 4, tasks);
    scenario.settings.idempotent = false;
    EXPECT_LT(start_of(CheckedRun(scenario), 3), 30);
}

TEST(Shapes, GpusAreSharedUpToTheirWhole) {
    Scenario scenario = campaign_on(1, 8, std::vector<Planned>(8, {"gpus=0.5"}));
    scenario.nodes[0].gpus = 2;
    EXPECT_NEAR(last_end_of(CheckedRun(scenario)), 2, 0.2);
}

TEST(Shapes, ACopyGoesOnlyWhereItsShapeFits) {
    Scenario scenario = campaign_on(3, 2, {{"gpus=1 time=10", 10}});
    scenario.nodes[0].gpus = scenario.nodes[2].gpus = 1;
    scenario.workers[0].loads = scenario.workers[1].loads = {{0.5, 0.05}};
    const CheckedRun run(scenario);
    const AttemptFact winner = run.attempts_of(1).front();
    EXPECT_EQ(winner.outcome, Outcome::succeeded);
    EXPECT_GE(number_of(winner.worker), 5U);
}

TEST(Shapes, ALostNodeCostsAnMpiProgramOneAttempt) {
    Scenario scenario = campaign_on(3, 2, {{"ranks=4", 30}});
    scenario.settings.idempotent = false;
    scenario.nodes[1].outages = {{Outage::Kind::death, 5}};
    const std::vector<AttemptFact> attempts = CheckedRun(scenario).attempts_of(1);
    ASSERT_EQ(attempts.size(), 2U);
    EXPECT_EQ(attempts[0].outcome, Outcome::lost);
    EXPECT_EQ(attempts[1].outcome, Outcome::succeeded);
}

TEST(Shapes, ARunStopsWhenTheOnlyNodeForATaskIsGone) {
    Scenario scenario = campaign_on(2, 2, {{"gpus=1", 30}, {"cpus=2", 1}});
    scenario.nodes[0].gpus = 1;
    scenario.nodes[0].outages = {{Outage::Kind::death, 5}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 1U);
    EXPECT_EQ(run.result.end, SimulationEnd::all_lost);
}

}  // namespace
}  // namespace gruppetto::sim
