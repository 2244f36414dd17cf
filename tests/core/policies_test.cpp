// The published rules, on their worked examples: first on a survey made by hand, then in whole
// runs.
#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "checked_run.hpp"
#include "phase_weights.hpp"
#include "speculator.hpp"

namespace gruppetto::sim {
namespace {

using Numbers = std::vector<std::uint64_t>;

// Attempts are numbered from 1.
Survey survey_of(std::vector<Running> running, const std::vector<Seconds>& durations,
                 double queued = 0) {
    Survey survey{.done = static_cast<double>(durations.size()),
                  .queued = queued,
                  .workers = 20,
                  .idle = 1,
                  .running = std::move(running)};
    std::uint32_t number = 0;
    for (Running& one : survey.running) {
        one.id = AttemptId{++number};
        one.task = number;
        one.worker = WorkerId{number};
    }
    for (const Seconds duration : durations) survey.finished.push_back({duration});
    survey.tasks = survey.done + queued + number;
    return survey;
}

Numbers picks(Policy& policy, const Survey& survey) {
    Numbers numbers;
    for (const Wish& wish : dynamic_cast<Speculator&>(policy).scan(survey))
        numbers.push_back(wish.running.task);
    return numbers;
}

Numbers picks(const char* policy, const Survey& survey) {
    return picks(*make_policy(policy), survey);
}

TEST(Duration, JudgesAgeBySize) {
    Survey survey =
        survey_of({{.age = 22, .size = 20}, {.age = 40, .size = 40}, {.age = 15, .size = 10}}, {});
    survey.finished = {{10, 10}, {22, 20}, {9, 10}, {40, 40}, {15, 10}};
    EXPECT_EQ(picks("duration", survey), Numbers{3});
}

TEST(Hadoop, CopiesALagOfAFifthFromSixtySecondsOn) {
    const auto at = [](Seconds age) {
        return survey_of({{.age = age, .progress = 0.9},
                          {.age = age, .progress = 0.75},
                          {.age = age, .progress = 0.3}},
                         {50, 50});
    };
    EXPECT_DOUBLE_EQ(mean_progress(at(60)), 0.79);
    EXPECT_EQ(picks("hadoop", at(60)), Numbers{3});
    EXPECT_EQ(picks("hadoop", at(59)), Numbers{});
}

TEST(Yarn, CopiesOnlyTheLargestGainAndOnlyOnceAScan) {
    Survey survey = survey_of({{.age = 30, .progress = 0.75},
                               {.age = 30, .progress = 0.25},
                               {.age = 30, .progress = 0.3}},
                              {20});
    const auto policy = make_policy("yarn");
    const std::vector<Wish> wishes = dynamic_cast<Speculator&>(*policy).scan(survey);
    ASSERT_EQ(wishes.size(), 1U);
    EXPECT_DOUBLE_EQ(wishes[0].evidence.value, 70);
    survey.now = 0.9;
    EXPECT_EQ(picks(*policy, survey), Numbers{});
    survey.now = 1;
    EXPECT_EQ(picks(*policy, survey), Numbers{2});
    EXPECT_EQ(picks("yarn", survey_of({{.age = 30, .progress = 0.75}}, {20})), Numbers{});
    EXPECT_EQ(picks("yarn", survey_of({{.age = 30, .progress = 0.25}}, {20}, 1)), Numbers{});
}

TEST(Spark, HasTheThresholdsOfBothVersions) {
    const Survey seven =
        survey_of({{.age = 15}, {.age = 15.1}, {.age = 99}}, {8, 9, 10, 10, 11, 12, 13});
    EXPECT_EQ(picks("spark:version=3", seven), (Numbers{3, 2}));
    EXPECT_EQ(picks("spark", seven), Numbers{});
    const std::vector<Seconds> nine{8, 9, 10, 10, 10, 10, 11, 12, 13};
    EXPECT_EQ(picks("spark", survey_of({{.age = 30}}, nine)), Numbers{});
    EXPECT_EQ(picks("spark", survey_of({{.age = 30.1}}, nine)), Numbers{1});
}

TEST(Spark, SparesAnEfficientTaskUpToTwiceTheThreshold) {
    Survey survey =
        survey_of({{.age = 20, .speed = 76}, {.age = 20, .speed = 74}, {.age = 31, .speed = 100}},
                  std::vector<Seconds>(9, 10));
    for (Finished& one : survey.finished) one.speed = 100;
    EXPECT_EQ(picks("spark:version=3", survey), (Numbers{3, 2}));
}

TEST(Dynamic, RaisesItsThresholdWithLoad) {
    const auto threshold = [](const char* policy, double busy) {
        Survey survey = survey_of({{.age = 2, .progress = 0.2},
                                   {.age = 2, .progress = 0.2},
                                   {.age = 2, .progress = 0.2},
                                   {.age = 10, .progress = 0.2}},
                                  {});
        survey.idle = (1 - busy) * survey.workers;
        return dynamic_cast<Speculator&>(*make_policy(policy)).scan(survey).at(0).evidence.fence /
               20;
    };
    EXPECT_NEAR(threshold("dynamic", 0.2), 1.2, 1e-9);
    EXPECT_NEAR(threshold("dynamic", 0.9), 1.55, 1e-9);
    EXPECT_NEAR(threshold("dynamic:deadline=40", 0.5), 1.85, 1e-9);
}

TEST(Late, CopiesTheSlowTaskThatEndsLast) {
    std::vector<Running> running;
    for (const auto& [p, e] :
         {std::pair(.9, 90.), {.2, 16}, {.5, 10}, {.6, 10}, {.4, 5}, {.7, 10}, {.3, 5}, {.8, 10}}) {
        running.push_back({.age = e, .progress = p});
    }
    const Survey survey = survey_of(running, {});
    EXPECT_DOUBLE_EQ(quantile_of(progress_rates(survey), 0.25), 0.040625);
    EXPECT_EQ(picks("late:age=0", survey), (Numbers{2, 1}));
    EXPECT_EQ(picks("late:age=0,cap=0", survey), Numbers{2});
    EXPECT_EQ(picks("late", survey), Numbers{1});
}

TEST(Late, IsMisledByPhases) {
    const Survey survey =
        survey_of({{.age = 20, .progress = 0.6}, {.age = 10, .progress = 0.5}}, {});
    EXPECT_NEAR(survey.running[0].left(), 13.3, 0.05);
    EXPECT_EQ(picks("late:age=0", survey), Numbers{1});
}

TEST(Samr, LearnsThePhasesWeightsForEachHost) {
    PhaseWeights weights;
    weights.learn("n1", {}, {10, 50});
    EXPECT_NEAR(weights.of("n1", {}, 2)[0], 0.2333, 1e-4);
    EXPECT_EQ(weights.of("n2", {}, 2)[0], 0.5);
    for (int task = 0; task < 20; ++task) weights.learn("n1", {}, {10, 50});
    const std::vector<double> learned = weights.of("n1", {}, 2);
    EXPECT_NEAR((Running{.age = 20, .progress = learned[0] + 0.2 * learned[1]}).left(), 40, 1e-6);
}

TEST(Samr, ReadsAHistoryOfFormat1AndRefusesOtherFiles) {
    PhaseWeights weights;
    weights.load(FORMATS "/v1-phase-weights");
    EXPECT_EQ(weights.of("n1", {}, 2), (std::vector{0.25, 0.75}));
    EXPECT_THROW(weights.load(FORMATS "/v1/output"), UsageError);
    EXPECT_THROW(weights.load(FORMATS "/nowhere/history"), UsageError);
}

TEST(Mcp, SmoothsTheSpeedAndRaisesItsBarWithDemand) {
    const auto policy = make_policy("mcp");
    Attempt attempt;
    attempt.id = AttemptId{1};
    for (const auto& [age, done] : {std::pair(1.0, 10.0), {2, 12}, {3, 14}}) {
        attempt.report = Report{.age = age, .done = done, .total = 114, .speed = {}};
        policy->reported(attempt);
    }
    Survey survey = survey_of({{.age = 3, .progress = 14.0 / 114}}, {10}, 1);
    EXPECT_EQ(picks(*policy, survey), Numbers{});
    survey.idle = 2;
    const Wish wish = dynamic_cast<Speculator&>(*policy).scan(survey).at(0);
    EXPECT_NEAR(wish.evidence.value, 1.404, 1e-3);
    EXPECT_NEAR(wish.evidence.fence, 1.333, 1e-3);
}

TEST(Mantri, WeighsACopyAgainstQueuedTasks) {
    const auto wishes = [](Seconds left, double queued,
                           const std::vector<Seconds>& durations = {8, 10, 12, 14, 30}) {
        return dynamic_cast<Speculator&>(*make_policy("mantri"))
            .scan(survey_of({{.age = left, .progress = 0.5}}, durations, queued));
    };
    EXPECT_DOUBLE_EQ(wishes(25, 1).at(0).evidence.value, 0.6);
    EXPECT_TRUE(wishes(18, 1).empty());
    EXPECT_EQ(wishes(150, 1, {100}).at(0).action, Action::rerun);
    EXPECT_TRUE(wishes(44, 0).empty());
    EXPECT_EQ(wishes(45, 0).at(0).action, Action::copy);
}

TEST(Hedge, CopiesBeyondThe95thPercentile) {
    EXPECT_EQ(picks("hedge", survey_of({{.age = 19.4}, {.age = 19.6}}, {10, 20})), Numbers{2});
}

Scenario under(const std::string& policy, Scenario scenario) {
    scenario.policy = policy;
    return scenario;
}

Scenario with_a_slow_worker(std::uint64_t tasks = 32, Seconds each = 1) {
    Scenario scenario = farm_of(8, tasks, reporting(each));
    scenario.workers[2].speed = 0.1;
    return scenario;
}

TEST(Policies, ThatActOnSlowTasksBeatTheQueue) {
    for (const char* policy : {"duration", "hadoop", "yarn", "spark", "fast-abort", "dynamic",
                               "late", "clm", "samr", "mcp", "mantri", "hedge", "oldest"}) {
        const CheckedRun run(under(policy, with_a_slow_worker()));
        EXPECT_EQ(run.results(), 32U) << policy;
        EXPECT_LT(run.result.makespan, 7.5) << policy;
    }
}

TEST(Policies, StockTimesSuitOnlyLongTasks) {
    for (const std::string policy : {"hadoop", "late", "samr"}) {
        EXPECT_NEAR(
            CheckedRun(under(policy + ":times=stock", with_a_slow_worker())).result.makespan, 10,
            0.01)
            << policy;
        EXPECT_LT(
            CheckedRun(under(policy + ":times=stock", with_a_slow_worker(32, 120))).result.makespan,
            7.5 * 120)
            << policy;
    }
}

TEST(FastAbort, WaitsForTenTasksAndIsMorePatientWithARetry) {
    Scenario scenario = under("fast-abort:multiplier=3", farm_of(1, 11));
    scenario.behaviour = [](const Execution& run) { return silent(run.task == 11 ? 45 : 10); };
    const std::vector<AttemptFact> attempts = CheckedRun(scenario).attempts_of(11);
    ASSERT_EQ(attempts.size(), 3U);
    EXPECT_NEAR(attempts[0].end - attempts[0].start, 30.5, 0.5);
    EXPECT_NEAR(attempts[1].end - attempts[1].start, 40.6, 0.6);
    scenario.jobs = {{Work{.tasks = {2, 10}}}};
    EXPECT_EQ(CheckedRun(scenario).attempts_of(11).size(), 1U);
}

TEST(FastAbort, KeepsOutAWorkerAfterTwoStrikes) {
    const CheckedRun run(under("fast-abort", with_a_slow_worker(100)));
    EXPECT_EQ(run.workers_with(Action::exclude), WorkerNumbers{3});
}

TEST(Clm, KeepsTheWorkersThatScore85) {
    MasterCore core({}, make_policy("clm"));
    core.enrol(0, "host", {WorkerId{1}, 4});
    std::uint32_t worker = 0;
    for (const Probe probe : {Probe{200, 10}, {180, 9.5}, {168, 10}, {190, 8}}) {
        core.receive(0, WorkerId{++worker}, probe);
        core.receive(0, WorkerId{worker}, Availability{true});
    }
    core.tick(0.1);
    std::vector<std::string> reasons;
    for (const Order& order : core.orders()) {
        if (std::holds_alternative<ProbeSample>(order)) continue;
        const auto& decision = std::get<Decision>(order);
        reasons.push_back(fmt::format("{}: {}", number_of(decision.worker), decision.reason));
    }
    EXPECT_EQ(reasons, (std::vector<std::string>{"3: it scored 84 of 100 in the probe",
                                                 "4: it scored 80 of 100 in the probe"}));
}

TEST(Mantri, StartsLargeTasksFirst) {
    Scenario scenario = under("mantri", farm_of(1, 3));
    scenario.jobs = {{Work{.tasks = {1, 1}, .size = 1}, Work{.tasks = {2, 1}, .size = 9},
                      Work{.tasks = {3, 1}, .size = 3}}};
    Numbers order;
    for (const Assign& assign : CheckedRun(scenario).assignments)
        order.push_back(assign.tasks.first);
    EXPECT_EQ(order, (Numbers{2, 3, 1}));
}

TEST(Dolly, ClonesOnlyAJobThatFitsItsBudget) {
    const auto copies = [](std::size_t workers, std::uint64_t tasks, const char* policy) {
        return CheckedRun(under(policy, farm_of(workers, tasks, silent(0.05))))
            .decided(Action::copy)
            .size();
    };
    EXPECT_EQ(copies(400, 10, "dolly"), 20U);
    EXPECT_EQ(copies(399, 10, "dolly"), 0U);
    EXPECT_EQ(copies(500, 100, "dolly:budget=1"), 300U);
}

TEST(Static, WaitsForTheSlowWorkersWholeShare) {
    EXPECT_NEAR(CheckedRun(under("static", with_a_slow_worker())).result.makespan, 40, 0.01);
}

TEST(Blacklist, KeepsAWorkerOutAfterItsFaultsForADoublingTime) {
    Scenario scenario =
        under("none:blacklist=3,blacklist-for=10", farm_of(8, 1000, reporting(0.5)));
    scenario.workers[2].speed = 0.25;
    const CheckedRun run(scenario);
    const std::vector<Decision> out = run.decided(Action::exclude);
    const std::vector<Decision> back = run.decided(Action::readmit);
    EXPECT_EQ(run.workers_with(Action::exclude), WorkerNumbers{3});
    EXPECT_NEAR(out.at(0).time, 6, 0.01);
    EXPECT_NEAR(back.at(0).time, 16, 0.1);
    EXPECT_NEAR(back.at(1).time - out.at(1).time, 20, 0.1);
}

}  // namespace
}  // namespace gruppetto::sim
