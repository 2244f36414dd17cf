// What is concluded from a journal: measured energy, causes, suspects and savings.
#include <cmath>

#include "analysis/savings.hpp"
#include "analysis/stories.hpp"
#include "record_fixture.hpp"

namespace gruppetto {
namespace {

class Analysis : public Record {
protected:
    void read_host(Seconds time, double joules, double gpu_joules = unknown) {
        add(HostSample{
            time, WorkerId{1}, {1, {}, EnergySource::rapl_packages, joules, gpu_joules}});
    }

    // Worker 1 does four tasks of 10 s, and worker 2 on another host gets the fifth.
    void add_peers(bool with_progress = true) {
        start_session(0, {"a", "b"});
        add_tasks(1, 6);
        for (TaskNumber task = 1; task <= 4; ++task) {
            const auto start = static_cast<Seconds>(10 * (task - 1));
            if (with_progress) progress(task, 1, 10, 100);
            add(attempt({task, 1, Outcome::succeeded, start, start + 10, 10}));
        }
    }

    void progress(TaskNumber task, std::uint32_t worker, double im, double total) {
        add(Sample{1, task, 1, WorkerId{worker}, 1, total, {Measure::points, im}});
    }

    void add_fifth(Seconds cpu_seconds, Usage usage = {0, 0, 0, 0, 0, 0, 0}) {
        AttemptEnded fifth = attempt({5, 2, Outcome::succeeded, 0, 40, cpu_seconds});
        fifth.attempt.usage = usage;
        add(fifth);
    }

    // Worker 2 is four times slower.
    void flag(Grounds grounds, Seconds time) {
        add(Decision{.time = time,
                     .action = Action::flag,
                     .worker = WorkerId{2},
                     .reason = std::string(name_of(grounds)),
                     .evidence = {.median = 1, .fence = 0.8, .value = 0.25}});
    }

    std::string causes() const {
        const History run = history();
        const RunView view(run);
        std::vector<std::string> names;
        for (const Straggler& straggler : find_stragglers(view)) {
            for (const Finding& finding : straggler.findings)
                names.emplace_back(name_of(finding.cause));
        }
        for (const SuspectHost& host : rank_hosts(view, find_stragglers(view)))
            names.push_back("host " + host.host);
        return join(names, ", ");
    }
};

TEST_F(Analysis, MeasuredEnergyIsSharedByCpuTimeAndAddsUp) {
    start_session();
    add_tasks(1, 2);
    read_host(1.01, 80, 8);
    read_host(2.01, 160, 8);
    add(attempt({1, 1, Outcome::succeeded, 0, 2.01, 2.01}));
    add(attempt({2, 2, Outcome::cancelled, 1.01, 2.01, 0.5}));
    end_session(2.01);
    const Summary summary = summarise(history());
    EXPECT_EQ(name_of_sources(summary.energy_sources), "rapl+nvml");
    EXPECT_DOUBLE_EQ(summary.energy_joules, 256);
    EXPECT_NEAR(summary.useful_joules, 256.0 / 4, 1e-9);
    EXPECT_NEAR(summary.wasted_joules, 168.0 / 8, 1e-9);
}

TEST_F(Analysis, AnIntervalWithoutAReadingIsModelledAndSaidToBe) {
    start_session();
    add_tasks(1, 1);
    read_host(1, 7);
    read_host(2, unknown);
    read_host(3, 0);
    read_host(4, 7);
    read_host(4.05, 0);
    end_session(4.1);
    EXPECT_DOUBLE_EQ(summarise(history()).energy_joules, 214);
    EXPECT_TRUE(summary_text().ends_with(
        "(partly modelled, partly measured by rapl), 0 J of it in wasted attempts"));
}

TEST_F(Analysis, ARunTooShortForTheCounterIsNotReportedAsZero) {
    start_session();
    read_host(0.05, 0);
    end_session(0.06);
    EXPECT_DOUBLE_EQ(summarise(history()).energy_joules, 6);
    EXPECT_EQ(name_of_sources(summarise(history()).energy_sources), "model");
}

TEST_F(Analysis, EachKindOfWaitingIsToldApart) {
    const std::vector<std::pair<Usage, std::string>> cases{
        {{0, 29, 0, 0, 0, 0, 0}, "cpu_contention, host b"},
        {{0, 29, 28, 0, 0, 0, 0}, "throttling, host b"},
        {{0, 0, 0, 0, 30, 0, 0}, "throttling, host b"},
        {{0, 0, 0, 29, 0, 9000, 0}, "memory_pressure"},
        {{0, 0, 0, 29, 0, 3, 0}, "io_wait"},
        {{0, 0, 0, 2, 0, 0, 4e9F}, "io_wait"},
        {{0, 29, 0, 0, 0, 0, 4e9F}, "cpu_contention, host b"},
        {{0, 0, 0, 0, 0, 0, 4e7F}, "unknown"},
        {{0, 15, 0, 15, 0, 0, 0}, "cpu_contention, io_wait, host b"},
        {{0, 1, 0, 1, 0, 0, 0}, "unknown"},
        {{}, "unknown"}};
    for (const auto& [usage, expected] : cases) {
        journal = journal_header();
        add_peers();
        progress(5, 2, 2.5, 100);
        add_fifth(10, usage);
        EXPECT_EQ(causes(), expected);
    }
}

TEST_F(Analysis, ATasksStoryHasEveryRefusalHoweverLongItIs) {
    add_peers();
    for (int event = 0; event < 100; ++event) add(Decision{1, Action::stall, WorkerId{2}, "", 5});
    add(Decision{2,
                 Action::refuse,
                 WorkerId{2},
                 "it is busy",
                 5,
                 WorkerId{1},
                 {},
                 1,
                 Refusal::target_busy,
                 Action::rerun});
    for (int event = 0; event < 100; ++event) add(Decision{3, Action::stall, WorkerId{2}, "", 5});
    add_fifth(40);
    const History run = history();
    const std::string story = story_of_task(RunView(run), 5);
    EXPECT_NE(story.find("(61 more are in run.h5.)\n     2.00 s  Task 5 is left on worker 2 on b, "
                         "as a rerun to worker 1 is refused: it is busy.\n"),
              std::string::npos)
        << story;
}

TEST_F(Analysis, ProgressTellsALargerTaskFromASlowerProcessor) {
    add_peers();
    const Bytes peers = journal;
    progress(5, 2, 10, 400);
    add_fifth(40);
    EXPECT_EQ(causes(), "larger_task");
    journal = peers;
    progress(5, 2, 2.5, 100);
    add_fifth(40);
    // One task's points may be costly, so that is no ground for a complaint.
    EXPECT_EQ(causes(), "slower_processor");
}

TEST_F(Analysis, AHostIsNotBlamedForTheSizeOfItsTask) {
    add_peers();
    progress(5, 2, 5, 200);
    add_fifth(20, {0, 20, 0, 0, 0, 0, 0});
    EXPECT_EQ(causes(), "cpu_contention, larger_task, host b");
    const History run = history();
    const RunView view(run);
    const std::vector<Finding> findings = rank_hosts(view, find_stragglers(view)).at(0).findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].cause, Cause::cpu_contention);
}

TEST_F(Analysis, WithoutProgressTheWorkersOtherTasksTell) {
    add_peers(false);
    add_fifth(40);
    EXPECT_EQ(causes(), "unknown");
    const Bytes so_far = journal;
    add(attempt({6, 2, Outcome::succeeded, 40, 50, 10}));
    EXPECT_EQ(causes(), "larger_task");
    journal = so_far;
    add(attempt({6, 2, Outcome::succeeded, 40, 80, 40}));
    EXPECT_EQ(causes(), "unknown, unknown");
    flag(Grounds::finished_tasks, 80);
    EXPECT_EQ(causes(), "slower_processor, slower_processor, host b");
}

TEST_F(Analysis, AHostIsSuspectForWaitsThatRecurButNotForOne) {
    start_session(0, {"a", "b"});
    add_tasks(1, 9);
    for (TaskNumber task = 1; task <= 6; ++task)
        add(attempt({task, 1, Outcome::succeeded, 0, 10, 10}));
    for (const TaskNumber task : {7U, 8U, 9U}) {
        EXPECT_EQ(causes().find("host"), std::string::npos);
        AttemptEnded waiting = attempt({task, 2, Outcome::succeeded, 0, 40, 10});
        waiting.attempt.usage.blocked_seconds = 29;
        add(waiting);
    }
    EXPECT_EQ(causes(), "io_wait, io_wait, io_wait, host b");
}

TEST_F(Analysis, ATaskThatWaitsForItsInputOnABusyHostBlamesNobody) {
    add_peers(false);
    add(HostSample{1, WorkerId{2}, {1, {.cpu_use = 1, .load = 2}}});
    add_fifth(10);
    EXPECT_EQ(causes(), "unknown");
}

TEST_F(Analysis, AFlagThatSoonPassesMakesNoSuspect) {
    add_peers(false);
    flag(Grounds::probe, 1);
    const Bytes flagged = journal;
    EXPECT_EQ(causes(), "host b");
    add(Decision{3, Action::clear, WorkerId{2}, "probe speed"});
    EXPECT_EQ(causes(), "");
    EXPECT_NE(summary_text().find("slow for a time: worker 2 on b: probe speed 0.25, against a "
                                  "median of 1 and a fence at 0.8; cleared after 2.0 s"),
              std::string::npos)
        << summary_text();
    journal = flagged;
    add(Decision{30, Action::clear, WorkerId{2}, "probe speed"});
    EXPECT_EQ(causes(), "host b");
}

TEST_F(Analysis, AResumeOnOtherHostsLeavesTheBlameWhereItWas) {
    add_peers(false);
    flag(Grounds::probe, 1);
    add(Decision{39, Action::silent, WorkerId{1}});
    start_session(50, {"c", "d"});
    add(attempt({5, 2, Outcome::succeeded, 50, 90, 40}));
    EXPECT_EQ(causes(), "unknown, host a, host b");
    EXPECT_NE(summary_text().find("slow: worker 2 on b"), std::string::npos) << summary_text();
    EXPECT_NE(summary_text().find("lost: worker 1 on a"), std::string::npos) << summary_text();
}

TEST_F(Analysis, SlowMemoryDoesNotTellHowSlowTasksAre) {
    add_peers(false);
    flag(Grounds::memory_probe, 1);
    add_fifth(40);
    EXPECT_EQ(causes(), "unknown, host b");
}

TEST_F(Analysis, AProbeExplainsASilentTaskThatComputes) {
    add_peers(false);
    flag(Grounds::probe, 1);
    const Bytes flagged = journal;
    add_fifth(40);
    EXPECT_EQ(causes(), "slower_processor, host b");
    journal = flagged;
    add_fifth(0.1);
    EXPECT_EQ(causes(), "unknown, host b");
}

TEST_F(Analysis, ASizeExplainsOnlyItsOwnPartOfADelay) {
    start_session(0, {"a", "b"});
    add_tasks(1, 7);
    add(TaskSizes{1, {10, 10, 10, 20, 20, 5, 20}});
    for (TaskNumber task = 1; task <= 5; ++task)
        add(attempt({task, 1, Outcome::succeeded, 0, task <= 3 ? 10.0 : 20.0, 0}));
    add(attempt({6, 2, Outcome::succeeded, 0, 20, 0}));
    add(attempt({7, 2, Outcome::succeeded, 20, 100, 0}));
    flag(Grounds::finished_tasks, 100);
    EXPECT_EQ(causes(), "unknown, unknown, larger_task, host b");
}

TEST_F(Analysis, EachProgramIsComparedWithItself) {
    start_session(0, {"a", "b"});
    const Bytes identity(sizeof(std::uint64_t), 'i');
    for (TaskNumber task = 1; task <= 10; ++task) {
        const bool is_long = task > 6;
        add(TasksAdded{task, identity, is_long ? "./fold x" : "./dock x"});
        add(attempt({task, is_long ? 2U : 1U, Outcome::succeeded, 0, is_long ? 50.0 : 10.0, 10}));
    }
    EXPECT_EQ(causes(), "");
}

TEST_F(Analysis, WhatACheckpointKeptIsNoWaste) {
    start_session();
    add_tasks(1, 1);
    AttemptEnded stopped = attempt({1, 1, Outcome::interrupted, 0, 10, 10});
    stopped.attempt.kept_seconds = 8;
    add(stopped);
    end_session(10);
    const Summary summary = summarise(history());
    EXPECT_DOUBLE_EQ(summary.wasted_seconds, 2);
    EXPECT_DOUBLE_EQ(summary.useful_joules, 4 * summary.wasted_joules);
    EXPECT_GT(summary.wasted_joules, 0);
}

TEST_F(Analysis, OnlyAPauseInWhichTheMasterWasAwayIsItsFault) {
    add_peers();
    add(attempt({5, 1, Outcome::succeeded, 60, 70, 10}));
    add(MasterDelay{89, 18});
    add(attempt({6, 1, Outcome::succeeded, 90, 100, 10}));
    EXPECT_EQ(causes(), "overloaded_master");
}

TEST_F(Analysis, TheSavingComesFromTheSpeedThatTheLoserShowed) {
    add_peers();
    progress(5, 2, 1, 100);
    add(Decision{40, Action::copy, WorkerId{2}, "", 5, WorkerId{1}});
    add(attempt({5, 1, Outcome::succeeded, 40, 50, 10, true}));
    add(attempt({5, 2, Outcome::cancelled, 0, 50, 5}));
    const History run = history();
    const RunView view(run);
    EXPECT_NEAR(makespan_unmitigated(view, find_stragglers(view)), 100, 1e-6);
}

}  // namespace
}  // namespace gruppetto
