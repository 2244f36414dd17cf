// Nodes of several workers, steps, and the reasons for which proposals are refused.
#include <gtest/gtest.h>

#include "checked_run.hpp"
#include "policies.hpp"

namespace gruppetto::sim {
namespace {

Scenario farm_of_nodes(std::uint32_t nodes, std::uint32_t workers_each, std::uint64_t tasks,
                       const Behaviour& each = reporting(1)) {
    Scenario scenario = farm_of(std::size_t{nodes} * workers_each, tasks, each);
    spread_over_hosts(scenario, workers_each);
    scenario.nodes.assign(nodes, {.workers = workers_each});
    return scenario;
}

TEST(Nodes, ADeadAgentCostsAllItsWorkersAndNoTask) {
    Scenario scenario = farm_of_nodes(3, 4, 60);
    scenario.settings.idempotent = false;
    scenario.nodes[1].outages = {{Outage::Kind::death, 1.5}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 60U);
    EXPECT_EQ(run.workers_with(Action::lost), (WorkerNumbers{5, 6, 7, 8}));
    EXPECT_EQ(run.tasks_with(Outcome::lost), 4U);
}

TEST(Nodes, ADeadWorkerCostsItsNeighboursNothing) {
    Scenario scenario = farm_of_nodes(1, 4, 60);
    scenario.settings.idempotent = false;
    scenario.workers[1].outages = {{Outage::Kind::death, 1.5}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 60U);
    EXPECT_EQ(run.workers_with(Action::silent), WorkerNumbers{2});
    ASSERT_EQ(run.decided(Action::lost).size(), 1U);
    EXPECT_NEAR(run.decided(Action::lost)[0].time, 11.5, 0.25);
    EXPECT_EQ(run.attempts.size(), 61U);
}

TEST(Nodes, AWorkerThatWakesAfterItWasLostWorksAgain) {
    Scenario scenario = farm_of_nodes(1, 4, 120);
    scenario.settings.idempotent = false;
    scenario.workers[1].outages = {{Outage::Kind::freeze, 1.5, 15}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 120U);
    EXPECT_EQ(run.workers_with(Action::rejoin), WorkerNumbers{2});
    EXPECT_TRUE(std::ranges::any_of(run.attempts, [](const AttemptFact& attempt) {
        return attempt.worker == WorkerId{2} && attempt.start > 15;
    }));
}

// With the heartbeat period of 2,000 nodes of 128 workers.
TEST(Nodes, ASlowNodeIsFlaggedWithinFiveSecondsInALargeFarm) {
    Scenario scenario = farm_of_nodes(8, 8, 64, reporting(30));
    scenario.settings.timing.scale_to(2000, 256'000);
    for (std::size_t index = 16; index < 24; ++index) scenario.workers[index].speed = 0.2;
    const CheckedRun run(scenario);
    ASSERT_EQ(run.decided(Action::flag_host).size(), 1U);
    EXPECT_EQ(run.decided(Action::flag_host)[0].reason, "node3");
    EXPECT_LE(run.decided(Action::flag_host)[0].time, 5);
}

TEST(Steps, TakeTurnsInTheOrderInWhichTheirWorkWasQueued) {
    Scenario scenario = farm_of(1, 0, silent(0.5));
    scenario.jobs = {
        {Work{.tasks = {1, 2}, .step = StepId{2}}, Work{.tasks = {3, 1}, .step = StepId{1}},
         Work{.tasks = {4, 1}, .step = StepId{2}}, Work{.tasks = {5, 2}, .step = StepId{1}}}};
    std::vector<TaskNumber> order;
    for (const Assign& assign : CheckedRun(scenario).assignments)
        order.push_back(assign.tasks.first);
    EXPECT_EQ(order, (std::vector<TaskNumber>{1, 2, 3, 4, 5, 6}));
}

// The second step's tasks take twenty times as long, and report nothing.
TEST(Steps, ALongTaskIsNoStragglerBesideTheShortOnesOfAnotherStep) {
    Scenario scenario = farm_of(8, 0);
    scenario.policy = "adaptive";
    scenario.jobs = {
        {Work{.tasks = {1, 16}, .step = StepId{1}}, Work{.tasks = {17, 4}, .step = StepId{2}}}};
    scenario.behaviour = [](const Execution& one) { return silent(one.task <= 16 ? 0.5 : 10); };
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 20U);
    EXPECT_TRUE(run.decided(Action::copy).empty());
}

// Asks for the same at every chance, once the first task has run for a second.
struct Insists : Policy {
    explicit Insists(Proposal wish) : wish_(std::move(wish)) {}

    void tick(const FarmState& state, Proposals& core) override {
        if (state.now > 1) core.propose(wish_);
    }

private:
    Proposal wish_;
};

std::vector<Refusal> refusals_of(Action action, std::uint32_t target, Scenario scenario) {
    scenario.unlisted_policy = [=] {
        return std::make_unique<Insists>(Proposal{action, AttemptId{1}, WorkerId{target}, "why"});
    };
    std::vector<Refusal> refusals;
    for (const Decision& decision : CheckedRun(scenario).decided(Action::refuse)) {
        EXPECT_FALSE(decision.reason.empty());
        refusals.push_back(decision.refusal);
    }
    return refusals;
}

TEST(Vetting, EachReasonGoesOnRecordOnceForAnAttempt) {
    const Scenario farm = farm_of(3, 2, reporting(3));
    EXPECT_EQ(refusals_of(Action::copy, 2, farm).at(0), Refusal::target_busy);
    EXPECT_EQ(refusals_of(Action::copy, 99, farm), std::vector{Refusal::target_busy});
    EXPECT_EQ(refusals_of(Action::move, 3, farm), std::vector{Refusal::cannot_move});

    Scenario unsafe = farm;
    unsafe.settings.idempotent = false;
    EXPECT_EQ(refusals_of(Action::copy, 3, unsafe), std::vector{Refusal::not_idempotent});

    Scenario hurried = farm;
    hurried.jobs[0][0].expected_seconds = 3;
    hurried.interruptions = {{Interruption::Kind::deadline, 3.5}};
    EXPECT_EQ(refusals_of(Action::copy, 3, hurried), std::vector{Refusal::no_time});
}

TEST(Losses, ATaskThatAMissingWorkerAnswersForHasNotTakenItDown) {
    const WorkerId worker{1};
    for (const ToMaster& answer :
         {ToMaster{Returned{AttemptId{1}, {1, 1}}},
          ToMaster{Ended{AttemptId{1}, {1, 1}, Ending::stopped, 0, 1, 0, unknown, {}}}}) {
        MasterCore core({}, std::make_unique<Policy>());
        const NodeId node = core.enrol(0, "host", {worker, 2});
        const Work work{.tasks = {1, 1}};
        core.receive(0, worker, Availability{true});
        core.submit(0, {work});
        for (int beat = 0; beat < 20; ++beat) {
            core.receive(0.1 * beat, node, Heartbeat{.stamp = 0.1 * beat, .missing = {worker}});
            core.tick(0.1 * beat);
        }
        EXPECT_EQ(core.state().losses.of(work), 1U);
        core.receive(2, worker, answer);
        EXPECT_EQ(core.state().losses.of(work), 0U);
    }
}

}  // namespace
}  // namespace gruppetto::sim
