#include "sim/trial.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "../core/policy_examples.hpp"
#include "base/errors.hpp"
#include "policies.hpp"
#include "sim/bound.hpp"
#include "sim/capacity.hpp"
#include "sim/simulation.hpp"
#include "sim/statistics.hpp"

namespace gruppetto::sim {
namespace {

Conditions conditions_of(const std::vector<const char*>& classes,
                         const std::vector<const char*>& faults = {}) {
    Conditions conditions;
    for (const char* text : classes) conditions.classes.push_back(parse_worker_class(text));
    for (const char* text : faults) conditions.faults.push_back(parse_fault(text));
    return conditions;
}

Figures figures_of(const Job& job, const Conditions& conditions, const std::string& policy,
                   Slowness slowness = Slowness::task) {
    return Trial(job, conditions, slowness, 1).run(policy);
}

TEST(Bound, CountsLargeTasksLoadsAndDeaths) {
    EXPECT_NEAR(earliest_end({2, 12, 2}, {{.speed = 1}, {.speed = 2}}), 6, 1e-9);
    EXPECT_NEAR(earliest_end({2, 2, 2}, {{.speed = 1}, {.speed = 2}}), 2, 1e-9);
    EXPECT_NEAR(earliest_end({4}, {{.loads = {{2, 0.5}}}}), 6, 1e-9);
    const WorkerModel dying{.outages = {{Outage::Kind::death, 1}}};
    EXPECT_NEAR(earliest_end({1, 1, 1, 1}, {dying, {}}), 3, 1e-9);
    EXPECT_EQ(earliest_end({2}, {dying}), never);
}

TEST(Capacity, MultipliesCyclesAndLoads) {
    const auto cycle = std::make_shared<const LoadCycle>(LoadCycle{{{0, 1}, {0.1, 0.5}}, 0.3});
    const WorkerModel worker{.speed = 2, .loads = {{30, 0.5}}, .cycles = {cycle}};
    EXPECT_NEAR(work_between(worker, 0, 60), 60, 1e-9);
    EXPECT_NEAR(time_of_work(worker, 0, 60), 60, 1e-9);
}

TEST(Detection, ScoresTheWorkedExample) {
    const Detection score =
        score_detection({{30, 10, 5}, {20, 10, 15}, {14, 10}, {16, 10}, {10, 10, 3}, {10, 10}});
    EXPECT_DOUBLE_EQ(score.precision, 2.0 / 3);
    EXPECT_DOUBLE_EQ(score.recall, 0.5);
    EXPECT_DOUBLE_EQ(score.f1, 4.0 / 7);
    EXPECT_DOUBLE_EQ(score.latency, 1);
    EXPECT_DOUBLE_EQ(score.undetected_time, 1.5);
    EXPECT_DOUBLE_EQ(score.fake_positives, 1.0 / 3);
    EXPECT_TRUE(std::isnan(score_detection({{10, 10}}).precision));
}

TEST(Statistics, GivesStudentsInterval) {
    const Estimate estimate = estimate_of({1, 2, unknown, 3});
    EXPECT_EQ(estimate.mean, 2);
    EXPECT_NEAR(estimate.margin, 2.484, 1e-3);
    EXPECT_NEAR(estimate_of({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}).margin, 2.228, 1e-3);
    EXPECT_TRUE(std::isnan(estimate_of({1}).margin));
}

TEST(Trial, NoPolicyBeatsTheBoundOrLosesATask) {
    Conditions conditions =
        conditions_of({"8:per-host=2,spread=0.2,load=0.2", "2:speed=4"},
                      {"bursts:20%:6:20%:40%", "kill:3@30%", "freeze:4@50%..90%", "slow:5:8"});
    for (const Progress progress :
         {Progress::exact, Progress::noisy, Progress::phased, Progress::none}) {
        conditions.progress = progress;
        const auto seed = static_cast<std::uint64_t>(progress);
        const Job job = draw_job("lognormal:2:0.7", 40, seed);
        for (const Slowness slowness : {Slowness::task, Slowness::attempt}) {
            Trial trial(job, conditions, slowness, seed);
            for (const PolicyInfo& policy : all_policies()) {
                const Figures figures = trial.run(example_of(policy.name));
                EXPECT_EQ(figures.succeeded, 40) << policy.name << " with seed " << seed;
                EXPECT_GE(figures.makespan, figures.bound) << policy.name << " with seed " << seed;
            }
        }
    }
}

TEST(Trial, ACopyHelpsOnlyWhereSlownessIsLuck) {
    Job job = draw_job("constant:2", 8, 1);
    job.tasks[2].duration = 50;
    const Figures own_work = figures_of(job, conditions_of({"8"}), "oldest", Slowness::task);
    EXPECT_NEAR(own_work.makespan, 50, 0.1);
    EXPECT_EQ(own_work.copies_won, 0);
    const Figures luck = figures_of(job, conditions_of({"8"}), "oldest", Slowness::attempt);
    EXPECT_NEAR(luck.makespan, 4, 0.3);
    EXPECT_NEAR(luck.wasted_seconds, 4, 0.3);
    EXPECT_EQ(luck.recall, 1);
}

TEST(Trial, ACopyDrawsItsPaceFromTheOtherTasks) {
    const Job job{"", {{100, 10}, {6, 3}}};
    const TaskModel tasks(job, Slowness::attempt, Progress::exact, 1);
    EXPECT_EQ(tasks.work(1, 1), 100);
    EXPECT_EQ(tasks.work(1, 2), 20);
    EXPECT_EQ(tasks.work(2, 2), 30);
}

TEST(Trial, ChargesEachHostOnceAndEachClassItsOwnPower) {
    const Conditions conditions =
        conditions_of({"2:per-host=2", "1:speed=2,idle-watts=50,peak-watts=1050"});
    EXPECT_NEAR(figures_of(draw_job("constant:10", 3, 1), conditions, "none").energy_joules,
                (100 + 50) * 10 + 200 * 10 + 1000 * 5, 5);
}

TEST(Trial, ChargesDelaysProbesAndBarriers) {
    Job job = draw_job("constant:1", 4, 1);
    Conditions conditions = conditions_of({"4"});
    const Seconds plain = figures_of(job, conditions, "none").makespan;
    EXPECT_NEAR(figures_of(job, conditions, "clm").makespan - plain, Probe::long_length, 0.01);
    job.tasks[2].after_barrier = true;
    EXPECT_NEAR(figures_of(job, conditions, "none").bound, 2, 1e-6);
    conditions.delay = 0.2;
    EXPECT_GT(figures_of(job, conditions, "none").makespan, 2.6);
}

TEST(Trial, InjectsIntoAShareOfTheWorkersForAShareOfTheJob) {
    const Job job = draw_job("constant:10", 40, 1);
    const Trial trial(job, conditions_of({"40"}, {"slow:10%:2@20%..70%"}), Slowness::task, 1);
    int slowed = 0;
    for (const WorkerModel& worker : trial.scenario().workers) {
        if (worker.loads.empty()) continue;
        ++slowed;
        EXPECT_NEAR(work_between(worker, 0, 10), 7.5, 1e-6);
    }
    EXPECT_EQ(slowed, 4);
    for (const char* bad : {"slow:0:2", "slow:101%:2", "slow:1:0.5", "kill:1@1..2", "freeze:1@2..1",
                            "slow:1:1e7", "freeze:1@1..1e9", "bursts:1:2:1e9:1"}) {
        EXPECT_THROW(parse_fault(bad), UsageError) << bad;
    }
}

TEST(Trial, ReplaysEachRecordedHostsSpeed) {
    Conditions conditions = conditions_of({"3"});
    conditions.classes[0].replayed_durations = read_durations_by_host(
        {"t", "job,task,host,start,end,status\na,1,x,0,2,ok\na,2,y,0,8,ok\n"}, "");
    const Job job = draw_job("constant:1", 9, 1);
    const Trial trial(job, conditions, Slowness::task, 1);
    EXPECT_NEAR(work_between(trial.scenario().workers[1], 0, 8), 2, 1e-6);
    EXPECT_NEAR(work_between(trial.scenario().workers[2], 0, 8), 8, 1e-6);
}

TEST(Trial, ReportsProgressWithinThePhase) {
    struct Watcher : Observer {
        void sample_recorded(const Sample& sample) override {
            shown[std::lround(10 * sample.time)] = sample.done / sample.total;
        }
        std::map<long, double> shown;  // by tenth of a second
    } watcher;
    Conditions conditions = conditions_of({"1"});
    conditions.progress = Progress::phased;
    const Job job = draw_job("constant:6", 1, 1);
    simulate(Trial(job, conditions, Slowness::task, 1).scenario(), watcher);
    EXPECT_NEAR(watcher.shown.at(8), 0.8, 0.01);
    EXPECT_NEAR(watcher.shown.at(20), 0.2, 0.01);
}

}  // namespace
}  // namespace gruppetto::sim
