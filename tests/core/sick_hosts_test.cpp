// Verdicts that need no progress: from the probe, from finished tasks, and on stalls.
#include <gtest/gtest.h>

#include "base/draws.hpp"
#include "checked_run.hpp"

namespace gruppetto::sim {
namespace {

std::set<std::string> hosts_named(const CheckedRun& run) {
    std::set<std::string> hosts;
    for (const Decision& decision : run.decided(Action::flag_host)) hosts.insert(decision.reason);
    return hosts;
}

// Silent tasks of log-normal lengths on three hosts of four workers.
Scenario uneven_job(std::uint64_t seed, double sigma) {
    Scenario scenario = farm_of(12, 200);
    spread_over_hosts(scenario, 4);
    scenario.policy = "adaptive";
    scenario.settings.idempotent = false;
    scenario.behaviour = [=](const Execution& run) {
        return silent(std::exp(sigma * Draws{seed, run.task}.normal()));
    };
    return scenario;
}

TEST(Probes, NameOneSlowWorkerOfTwoBeforeAnyTaskEnds) {
    Scenario scenario = farm_of(2, 2, silent(10));
    scenario.workers[0].speed = 0.5;
    const std::vector<Decision> flags = CheckedRun(scenario).decided(Action::flag);
    ASSERT_EQ(flags.size(), 1U);
    EXPECT_EQ(flags[0].worker, WorkerId{1});
    EXPECT_EQ(flags[0].reason, "probe speed");
    EXPECT_NEAR(flags[0].evidence.value, 0.5, 0.07);
    EXPECT_LT(flags[0].time, 0.5);
}

TEST(Probes, FollowAHostThatSickensAndRecovers) {
    Scenario scenario = farm_of(6, 6, silent(30));
    spread_over_hosts(scenario, 2);
    for (const std::size_t index : {2U, 3U})
        scenario.workers[index].cpu_loads = {{5, 0.4}, {15, 1}};
    const CheckedRun run(scenario);
    EXPECT_EQ(hosts_named(run), std::set<std::string>{"node2"});
    EXPECT_EQ(run.workers_with(Action::flag), (WorkerNumbers{3, 4}));
    for (const Decision& flag : run.decided(Action::flag)) EXPECT_NEAR(flag.time, 6.4, 0.5);
    ASSERT_EQ(run.decided(Action::clear).size(), 2U);
    for (const Decision& clear : run.decided(Action::clear)) EXPECT_NEAR(clear.time, 16.4, 0.5);
}

TEST(Probes, AChangeThatAllWorkersShareMakesNoneOfThemFaster) {
    for (const Seconds change : {2.0, 2.1, 2.2, 2.3, 2.4}) {
        Scenario scenario = farm_of(2, 1, {.work = 10, .points = 1000, .checkpoints = 100});
        scenario.policy = "adaptive";
        for (auto& worker : scenario.workers) worker.cpu_loads = {{change, 0.5}};
        EXPECT_TRUE(CheckedRun(scenario).decided(Action::move).empty()) << change;
    }
}

class TwoProbedHosts : public testing::Test {
protected:
    TwoProbedHosts() {
        core_.enrol(0, "a", {WorkerId{1}, 1});
        core_.enrol(0, "b", {WorkerId{2}, 1});
        probe({100, 10}, {100, 10});
    }

    void load(std::uint32_t host, float cpu_use) {
        core_.note_load(NodeId{host}, {.cpu_use = cpu_use});
    }
    void probe(Probe on_a, Probe on_b, int times = 1) {
        for (; times > 0; --times) {
            core_.receive(now_, WorkerId{1}, on_a);
            core_.receive(now_, WorkerId{2}, on_b);
            core_.tick(now_ += 0.1);
        }
    }
    bool b_is_flagged() const { return core_.state().workers[WorkerId{2}].flagged(); }

private:
    MasterCore core_{{}, std::make_unique<Policy>()};
    Seconds now_ = 0;
};

TEST_F(TwoProbedHosts, OneOrTwoLowReadingsAreNoVerdict) {
    probe({100, 10}, {20, 10}, 2);
    probe({100, 10}, {100, 10});
    probe({100, 10}, {20, 10}, 2);
    EXPECT_FALSE(b_is_flagged());
    probe({100, 10}, {20, 10});
    EXPECT_TRUE(b_is_flagged());
}

TEST_F(TwoProbedHosts, ABusyHostIsNotSlowForLackingAnIdleOnesClock) {
    load(1, 1);
    probe({100, 10}, {70, 1}, 5);
    EXPECT_FALSE(b_is_flagged());
    load(0, 1);
    probe({100, 10}, {70, 1}, 5);
    EXPECT_TRUE(b_is_flagged());
}

TEST_F(TwoProbedHosts, SlowMemoryCountsOnlyWhereNoTaskCanHaveTakenIt) {
    load(0, 1);
    load(1, 1);
    probe({100, 10}, {100, 1}, 5);
    EXPECT_FALSE(b_is_flagged());
    load(0, 0);
    load(1, 0);
    probe({100, 10}, {100, 1}, 5);
    EXPECT_TRUE(b_is_flagged());
}

TEST(FinishedTasks, NameAHostThatNoProbeSeesAndNoOther) {
    int named = 0;
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        Scenario scenario = uneven_job(seed, 0.7);
        for (std::size_t index = 4; index < 8; ++index)
            scenario.workers[index].io_loads = {{0, 1 / 3.0}};
        const CheckedRun run(scenario);
        for (const Decision& flag : run.decided(Action::flag)) {
            EXPECT_EQ(scenario.workers[number_of(flag.worker) - 1].host, "node2") << seed;
            EXPECT_GT(flag.evidence.confidence, 0.99);
            EXPECT_GE(flag.evidence.tasks, 3U);
        }
        named += hosts_named(run).contains("node2") ? 1 : 0;
    }
    EXPECT_GE(named, 18);
}

TEST(FinishedTasks, SeldomAccuseAHealthyCluster) {
    int accused = 0;
    for (std::uint64_t seed = 1; seed <= 100; ++seed)
        accused += CheckedRun(uneven_job(seed, 1)).decided(Action::flag).empty() ? 0 : 1;
    EXPECT_LE(accused, 1);
}

TEST(FinishedTasks, BlameOneSlowWorkerAndNotItsHost) {
    Scenario scenario = uneven_job(1, 0.1);
    scenario.workers[5].io_loads = {{0, 0.3}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.workers_with(Action::flag), WorkerNumbers{6});
    EXPECT_TRUE(hosts_named(run).empty());
}

TEST(FinishedTasks, AHostThatDiesIsNotCalledSlowWhenAVerdictExpires) {
    Scenario scenario = uneven_job(1, 0.1);
    scenario.jobs = {{Work{.tasks = {1, 900}}}};
    scenario.workers[5].io_loads = {{0, 0.3}};
    for (std::size_t index = 4; index < 8; ++index)
        scenario.workers[index].outages = {{Outage::Kind::death, 30}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.workers_with(Action::clear), WorkerNumbers{6});
    EXPECT_TRUE(hosts_named(run).empty());
}

TEST(FinishedTasks, AreNotMisledByTheOrderOfTheList) {
    const std::vector<std::function<Seconds(TaskNumber)>> lists{
        [](TaskNumber task) { return task <= 4 ? 12 : 1; },
        [](TaskNumber task) { return 0.05 * static_cast<double>(task); },
        // Whoever ends a long task is just in time for the next.
        [](TaskNumber task) { return task % 34 == 1 ? 3 : 1; },
        [](TaskNumber task) { return task % 20 >= 16 ? 2 : 1; }};
    for (const auto& length_of : lists) {
        Scenario scenario = uneven_job(1, 0);
        scenario.jobs = {{Work{.tasks = {1, 600}}}};
        scenario.behaviour = [&](const Execution& run) { return silent(length_of(run.task)); };
        EXPECT_EQ(CheckedRun(scenario).workers_with(Action::flag), WorkerNumbers{});
    }
}

TEST(FinishedTasks, AllowForDeclaredSizes) {
    Scenario scenario = farm_of(6, 0);
    scenario.policy = "none";
    scenario.jobs = {{}};
    const auto size_of = [](TaskNumber task) { return std::exp(Draws{task}.normal()); };
    for (TaskNumber task = 1; task <= 80; ++task)
        scenario.jobs[0].push_back({.tasks = {task, 1}, .size = size_of(task)});
    scenario.behaviour = [&](const Execution& run) { return silent(size_of(run.task)); };
    scenario.workers[2].io_loads = {{0, 0.4}};
    EXPECT_EQ(CheckedRun(scenario).workers_with(Action::flag), WorkerNumbers{3});
    for (Work& work : scenario.jobs[0]) work.size = unknown;
    EXPECT_EQ(CheckedRun(scenario).workers_with(Action::flag), WorkerNumbers{});
}

TEST(Stalls, ATaskThatComputesOrDoesIoIsOnlyLong) {
    const auto stalls_of = [](const Behaviour& first) {
        Scenario scenario = farm_of(4, 16);
        scenario.policy = "none";
        scenario.behaviour = [&](const Execution& run) {
            return run.task == 1 ? first : silent(1);
        };
        return CheckedRun(scenario).decided(Action::stall).size();
    };
    EXPECT_EQ(stalls_of({.work = 30}), 0U);
    EXPECT_EQ(stalls_of({.work = 30, .cpu_share = 0, .resources = {.disk_bytes = 1e6}}), 0U);
    EXPECT_EQ(stalls_of({.work = 30, .cpu_share = 0.001}), 1U);
}

TEST(CpuShare, WaitingForInputIsNotSlownessButBeingDeniedACpuIs) {
    Scenario scenario = farm_of(8, 8);
    scenario.behaviour = [](const Execution& run) {
        return Behaviour{.work = 5, .cpu_share = run.task == 1 ? 0.1 : 1};
    };
    EXPECT_EQ(CheckedRun(scenario).workers_with(Action::flag), WorkerNumbers{});
    scenario.workers[3].loads = {{0, 0.5}};
    EXPECT_EQ(CheckedRun(scenario).workers_with(Action::flag), WorkerNumbers{4});
}

}  // namespace
}  // namespace gruppetto::sim
