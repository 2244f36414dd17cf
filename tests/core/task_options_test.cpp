// Kernels whose calls have TaskOptions, beside those that have none.
#include <gtest/gtest.h>

#include "checked_run.hpp"
#include "master/jobs/kernel_terms.hpp"

namespace gruppetto::sim {
namespace {

Work kernel_call(TaskRange tasks, const TaskOptions& options, std::uint32_t kernel = 1) {
    Work work{.tasks = tasks, .step = StepId{kernel}, .largest_batch = 1U << 16U};
    KernelTerms(Options{.idempotent = true}).apply(options, work);
    return work;
}

Scenario one_node_of(std::uint32_t workers, std::uint32_t gpus = 0) {
    Scenario scenario = farm_of(workers, 0, silent(1));
    scenario.policy = "adaptive";
    scenario.nodes = {{.workers = workers, .gpus = gpus, .memory = 100}};
    scenario.jobs = {{}};
    return scenario;
}

// The most that the attempts of a node held at once, where `held_by` is each one's part.
double peak_of(const CheckedRun& run, const std::function<double(const AttemptFact&)>& held_by) {
    double peak = 0;
    for (const AttemptFact& one : run.attempts) {
        double sum = 0;
        for (const AttemptFact& other : run.attempts)
            sum += other.start <= one.start && one.start < other.end ? held_by(other) : 0;
        peak = std::max(peak, sum);
    }
    return peak;
}

double cpus_held_by(const AttemptFact& attempt) {
    return std::max(attempt.cpus, 1U);
}

TEST(TaskOptions, EachResourceLimitsHowManyRunAtOnce) {
    const std::vector<std::pair<TaskOptions, double>> cases{
        {{.cpus = 3}, 2}, {{.gpus = 1}, 2}, {{.gpus = 0.5}, 4}, {{.mem = 30}, 3}, {{.cpus = 1}, 8}};
    for (const auto& [options, at_once] : cases) {
        Scenario scenario = one_node_of(8, 2);
        scenario.jobs = {{kernel_call({1, 24}, options)}};
        const CheckedRun run(scenario);
        EXPECT_EQ(run.results(), 24U);
        EXPECT_EQ(peak_of(run, [](const AttemptFact&) { return 1; }), at_once);
    }
}

TEST(TaskOptions, AWideFutureWaitsForRunningTasksAndIsNotStarvedByLaterOnes) {
    Scenario scenario = one_node_of(4);
    scenario.behaviour = [](const Execution& execution) {
        return silent(1 + 0.1 * static_cast<double>(execution.task % 4));
    };
    scenario.jobs = {{kernel_call({1, 4}, {})}};
    scenario.futures = {{kernel_call({5, 1}, {.cpus = 4}, 2), 0.5}, {kernel_call({6, 1}, {}), 0.6}};
    for (TaskNumber task = 7; task <= 30; ++task)
        scenario.futures.push_back({kernel_call({task, 1}, {}), 0.7});
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 30U);
    EXPECT_EQ(peak_of(run, cpus_held_by), 4);
    EXPECT_NEAR(run.attempts_of(5).at(0).start, 1.3, 0.05);
}

TEST(TaskOptions, PriorityOrdersFuturesAndMapsWithOrWithoutShapes) {
    for (const int cpus : {0, 1}) {
        Scenario scenario = one_node_of(1);
        scenario.jobs = {{kernel_call({1, 3}, {})}};
        scenario.futures = {{kernel_call({4, 1}, {.cpus = cpus, .priority = -1}, 2), 0.2},
                            {kernel_call({5, 1}, {}), 0.3},
                            {kernel_call({6, 2}, {.cpus = cpus, .priority = 1}), 0.4},
                            {kernel_call({8, 1}, {.cpus = cpus, .priority = 2}, 2), 0.5}};
        const CheckedRun run(scenario);
        std::vector<TaskNumber> order;
        order.reserve(run.executions.size());
        for (const Execution& execution : run.executions) order.push_back(execution.task);
        EXPECT_EQ(order, (std::vector<TaskNumber>{1, 8, 6, 7, 2, 3, 5, 4})) << cpus;
    }
}

TEST(TaskOptions, TinyTasksGoInBatchesBesideAWideOneAndWithShapesOfTheirOwn) {
    constexpr std::uint64_t tasks = 20'000;
    for (const int cpus : {0, 2}) {
        Scenario scenario = one_node_of(8);
        scenario.behaviour = [](const Execution& one) { return silent(one.task == 1 ? 1 : 1e-5); };
        scenario.jobs = {{kernel_call({1, 1}, {.cpus = 4}, 2), kernel_call({2, tasks}, {cpus})}};
        const CheckedRun run(scenario);
        EXPECT_EQ(run.results(), tasks + 1);
        EXPECT_LT(run.assignments.size(), 300U);
        EXPECT_EQ(peak_of(run, cpus_held_by), 8);
    }
}

TEST(TaskOptions, PackingEndsWithTheLastTaskThatHasAShape) {
    Scenario scenario = one_node_of(4);
    scenario.jobs = {{kernel_call({1, 4}, {.cpus = 2})},
                     {kernel_call({5, 8}, {})},
                     {kernel_call({13, 4}, {.cpus = 4})}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 16U);
    for (const Assign& assign : run.assignments)
        EXPECT_EQ(assign.grant.empty(), assign.tasks.first >= 5 && assign.tasks.first < 13);
}

TEST(TaskOptions, AGpuStaysWithTheRunnerThatHasIt) {
    Scenario scenario = one_node_of(6, 2);
    scenario.policy = "none";
    scenario.behaviour = [](const Execution& execution) {
        return silent(1 + 0.13 * static_cast<double>(execution.task % 7));
    };
    for (TaskNumber task = 1; task <= 60; ++task) {
        const TaskOptions options{.gpus = task % 3 == 1 ? 1.0 : 0.0};
        scenario.futures.push_back(
            {kernel_call({task, 1}, options), 0.5 * static_cast<double>(task)});
    }
    const CheckedRun run(scenario);
    EXPECT_EQ(run.results(), 60U);
    std::map<WorkerId, std::vector<std::uint32_t>> gpus_of_runner;
    int fresh_runners = 0;
    for (const Execution& one : run.executions)
        fresh_runners +=
            std::exchange(gpus_of_runner[one.worker], one.grant.gpus) != one.grant.gpus;
    EXPECT_EQ(fresh_runners, 2);
}

TEST(TaskOptions, TheRunStopsOnceTheLastNodeForAShapeIsLost) {
    Scenario scenario = one_node_of(6);
    scenario.nodes = {{.workers = 4, .outages = {{Outage::Kind::death, 0.5}}}, {.workers = 2}};
    scenario.jobs = {{kernel_call({1, 2}, {.cpus = 4}), kernel_call({3, 10}, {}, 2)}};
    const CheckedRun run(scenario);
    EXPECT_EQ(run.result.end, SimulationEnd::all_lost);
    EXPECT_EQ(run.results(), 10U);
}

TEST(TaskOptions, MixedCallsOutlastSlowAndDeadWorkersUnderSeveralPolicies) {
    for (std::uint32_t seed = 1; seed <= 24; ++seed) {
        Scenario scenario = one_node_of(8);
        scenario.seed = seed;
        scenario.policy = std::array{"adaptive", "iqr", "static", "late"}[seed % 4];
        scenario.nodes.assign(2, {.workers = 4, .gpus = 1, .memory = 100});
        spread_over_hosts(scenario, 4);
        scenario.workers[seed % 8].speed = 0.2;
        scenario.workers[seed * 3 % 7].outages = {{Outage::Kind::death, 0.2 * seed}};
        scenario.behaviour = [](const Execution& execution) {
            return execution.task > 40 ? silent(0.002) : reporting(1);
        };
        scenario.jobs = {{kernel_call({41, 500}, {}, 2)}, {kernel_call({541, 500}, {2}, 2)}};
        for (std::uint32_t task = 1; task <= 40; ++task) {
            const std::uint32_t kind = task * seed;
            const TaskOptions options{static_cast<int>(kind % 5), kind % 3 * 0.5, kind % 4 * 20UL,
                                      static_cast<int>(kind % 2)};
            scenario.futures.push_back(
                {kernel_call({task, 1}, options), 0.1 * task, kind % 11 == 1 ? 4.5 : never});
        }
        const CheckedRun run(scenario);
        EXPECT_EQ(run.result.end, SimulationEnd::finished) << seed;
        EXPECT_GE(run.results(), 1036U) << seed;
    }
}

}  // namespace
}  // namespace gruppetto::sim
