// What is made of a journal's entries: tasks' states, energy and the summary.
#include <gtest/gtest.h>

#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "master/lease_bounds.hpp"
#include "record_fixture.hpp"

namespace gruppetto {
namespace {

using enum TaskStatus;

TEST_F(Record, ANewerJournalOrAnotherKindOfFileIsRefused) {
    journal = "GRUPPJNL" + encode(journal_version + 1) + encode(~(journal_version + 1));
    add(ClockMark{1});
    EXPECT_THROW(history(), UsageError);
    journal = "Dear diary, today the cluster was slow.\n";
    EXPECT_THROW(history(), UsageError);
}

TEST_F(Record, AReplayReadsNeitherChecksumsNorResults) {
    start_session();
    add_tasks(1, 1);
    AttemptEnded win = attempt({});
    win.results = "result";
    add(win);
    const History read = history();
    journal[journal.rfind("result")] ^= 1;
    EXPECT_EQ(summarise(read).busy_seconds, 1);
}

TEST_F(Record, LossesAddUpOverSessionsUnlessTheWorkerComesBack) {
    start_session();
    add_tasks(1, 1);
    add(attempt({.worker = 1, .outcome = Outcome::lost}));
    start_session(1);
    add(attempt({.worker = 1, .outcome = Outcome::lost}));
    add(attempt({.worker = 2, .outcome = Outcome::lost}));
    add(Decision{2, Action::rejoin, WorkerId{1}});
    EXPECT_EQ(history().losses(1), 2U);
}

TEST_F(Record, OnlyAWinOrAFinalFailureSettlesATask) {
    start_session();
    add_tasks(1, 5);
    add(attempt({.task = 1}));
    add(attempt({.task = 1, .outcome = Outcome::cancelled}));
    add(attempt({.task = 2, .outcome = Outcome::failed}));
    AttemptEnded retried = attempt({.task = 3, .outcome = Outcome::failed});
    retried.attempt.failed_for_good = false;
    add(retried);
    add(attempt({.task = 4, .outcome = Outcome::lost}));
    EXPECT_EQ(statuses(), (Statuses{succeeded, failed, unfinished, unfinished, unfinished}));
    EXPECT_FALSE(history().ended());
    EXPECT_TRUE(history().complaints().empty());
}

TEST_F(Record, OpenTasksThatLeaveTheInputAreDroppedOnlyByACompleteSession) {
    start_session();
    add_tasks(1, 4);
    add(attempt({.task = 1}));
    for (const TaskNumber task : {2U, 3U}) add(attempt({.task = task, .outcome = Outcome::failed}));
    start_session(1);
    add(TasksRequeued{{{2, 1}}});
    end_session(2, false);
    EXPECT_EQ(statuses(), (Statuses{succeeded, unfinished, failed, unfinished}));
    start_session(2);
    add(TasksRequeued{{{2, 1}}});
    add(attempt({.task = 2, .start = 2, .end = 3}));
    end_session(3);
    EXPECT_EQ(statuses(), (Statuses{succeeded, succeeded, dropped, dropped}));
    EXPECT_EQ(summarise(history()).tasks(), 2U);
    EXPECT_EQ(history().last_session(), 3U);
}

TEST_F(Record, AWinWhoseOutputIsMissingDoesNotCount) {
    start_session();
    add_tasks(1, 1);
    AttemptEnded win = attempt({});
    win.output = {{1, false, 90, 10, 0}};
    add(win);
    EXPECT_EQ(statuses(), Statuses{succeeded});
    output_size = 99;
    EXPECT_EQ(statuses(), Statuses{unfinished});
    EXPECT_EQ(history().complaints().size(), 1U);
}

TEST_F(Record, NumbersLostToDamageStayTaken) {
    start_session();
    add_tasks(1, 1);
    add_tasks(2, 1);
    journal.back() ^= 1;
    add(attempt({.task = 2}));
    EXPECT_EQ(statuses(), (Statuses{unfinished, absent}));
    EXPECT_FALSE(history().group_of(2));
    EXPECT_EQ(history().complaints().size(), 1U);
}

TEST_F(Record, EachTaskIsFoundAmongManyEntriesAndBeyondDamage) {
    start_session();
    for (TaskNumber first = 1; first < 200; first += 2) {
        add(TasksAdded{first, Bytes(16, 'i'), std::to_string(first), 0});
        if (first == 41) journal.back() ^= 1;
        if (first == 81) add(ClockMark{1});
        if (first == 121) add_tasks(7, 200);  // contradicts what is known
    }
    const History read = history();
    for (TaskNumber task = 1; task <= 200; ++task) {
        const auto group = read.group_of(task);
        const TaskNumber first = task - (task + 1) % 2;
        EXPECT_EQ(group ? group->name : "", first == 41 ? "" : std::to_string(first));
    }
    int replayed = 0;
    read.replay_only<TasksAdded>([&](const TasksAdded& /*added*/) { ++replayed; });
    EXPECT_EQ(replayed, 99);
}

TEST_F(Record, ImpossibleEntriesAreSkipped) {
    start_session();
    add_tasks(1, 1);
    add_tasks(TaskNumber{1} << 60U, 1);
    add(attempt({.task = 0}));
    add(attempt({.start = 2, .end = 1}));
    add(attempt({.end = unknown}));
    AttemptEnded before_time = attempt({});
    before_time.attempt.dispatched = -never;
    add(before_time);
    EXPECT_EQ(statuses(), Statuses{unfinished});
}

TEST_F(Record, EnergyCountsEachHostOnceAndAddsUp) {
    start_session(0, {"b", "b", "c"});
    add_tasks(1, 2);
    const AttemptEnded first = attempt({.worker = 1, .start = 0.5, .end = 2.5, .cpu_seconds = 2});
    add(first);
    add(attempt({.task = 2, .worker = 2, .start = 3, .end = 3, .cpu_seconds = 1}));
    end_session(3);

    const EnergyLedger model(history());
    EXPECT_DOUBLE_EQ(model.charge_of(first).joules, 100);
    EXPECT_DOUBLE_EQ(model.total().joules, 3 * 3 * 100 + 3 * 50);
    std::map<std::string, std::vector<double>> joules;
    model.each_interval([&](const std::string& host, const EnergyInterval& interval) {
        joules[host].push_back(std::round(interval.joules));
        EXPECT_DOUBLE_EQ(interval.joules, 100 + interval.utilisation * 200);
    });
    EXPECT_EQ(joules, (decltype(joules){
                          {"a", {100, 100, 100}}, {"b", {125, 150, 175}}, {"c", {100, 100, 100}}}));
}

TEST_F(Record, EnergyOfAKilledSessionEndsAtItsLastPulseAndStaysSmall) {
    start_session();
    add(ClockMark{1e6});
    start_session(1e6, {"b"});
    end_session(1e6 + 1);
    const EnergyLedger model(history());
    EXPECT_DOUBLE_EQ(model.total().joules, 1e6 * 100 + 2 * 100);
    int intervals = 0;
    model.each_interval([&](const auto&, const auto&) { ++intervals; });
    EXPECT_EQ(intervals, 502);
}

TEST_F(Record, AnImpossibleCpuTimeCostsNeitherTheResultNorTheTotal) {
    start_session();
    add_tasks(1, 3);
    add(attempt({.task = 1, .cpu_seconds = unknown}));
    add(attempt({.task = 2, .cpu_seconds = -5}));
    add(attempt({.task = 3, .cpu_seconds = never}));
    EXPECT_EQ(statuses(), Statuses(3, succeeded));
    EXPECT_DOUBLE_EQ(EnergyLedger(history()).total().joules, 100);
}

TEST_F(Record, TheSummarySaysWhatWasSlowAndWhatThatCost) {
    start_session();
    add_tasks(1, 2);
    add(attempt({.task = 1, .start = 1, .end = 2, .cpu_seconds = 1}));
    add(Decision{2, Action::flag, WorkerId{2}, "Im", 0, {}, {90, 100, 110, 60, 10}});
    add(Decision{2, Action::copy, WorkerId{2}, "its worker is slow", 2, WorkerId{1}});
    add(attempt({.task = 2, .start = 2, .end = 3, .cpu_seconds = 1, .copy = true}));
    add(attempt({2, 2, Outcome::cancelled, 1, 3.5, 0.2}));
    end_session(4);
    EXPECT_EQ(summary_text(),
              "2 of 2 tasks succeeded in 2.0 s on 2 workers (policy iqr)\n"
              "slow: worker 2 on a: Im 10, against a median of 100 and a fence at 60\n"
              "response: 1 copy started, 1 won\n"
              "waste: 2.5 s of 4.5 s of worker time\n"
              "energy: 510 J (modelled, not measured), 10 J of it in wasted attempts");
}

TEST_F(Record, TheSummarySaysWhatIdempotentWouldHaveSaved) {
    start_session();
    add_tasks(1, 2);
    add(Decision{1, Action::refuse, WorkerId{2}, "", 2, WorkerId{1}, {}, 1});
    add(attempt({.task = 1, .end = 3}));
    const Bytes refused = journal;
    // Nothing shows that its worker was slow.
    add(attempt({.task = 2, .worker = 2, .end = 10}));
    EXPECT_EQ(summarise(history()).saving_if_idempotent, 0);

    journal = refused;
    add(Decision{.time = 3,
                 .action = Action::flag,
                 .worker = WorkerId{2},
                 .reason = "Im",
                 .evidence = {.median = 10, .value = 1}});
    const Bytes flagged = journal;
    // No copy could have succeeded, for all that is known.
    AttemptEnded failure =
        attempt({.task = 2, .worker = 2, .outcome = Outcome::timed_out, .end = 10});
    failure.attempt.failed_for_good = true;
    add(failure);
    EXPECT_EQ(summarise(history()).saving_if_idempotent, 0);

    journal = flagged;
    add(attempt({.task = 2, .worker = 2, .end = 10}));
    EXPECT_NE(summary_text().find("1 slow task left alone, because two attempts may not run at "
                                  "once; --idempotent would have saved about 7.0 s"),
              std::string::npos)
        << summary_text();
}

TEST_F(Record, ARefusalForAnotherReasonIsNoCaseForIdempotent) {
    start_session();
    add_tasks(1, 1);
    add(Decision{1, Action::refuse, WorkerId{1}, "", 1, WorkerId{2}, {}, 1, Refusal::target_slow});
    add(attempt({.end = 10}));
    EXPECT_EQ(summarise(history()).refused_copies, 0U);
    EXPECT_EQ(summarise(history()).saving_if_idempotent, 0);
    EXPECT_EQ(summary_text().find("idempotent"), std::string::npos) << summary_text();
}

TEST_F(Record, AWorkerThatIsSilentToTheEndIsLostButOneThatRejoinsIsNot) {
    start_session();
    add(Decision{1, Action::silent, WorkerId{1}});
    add(Decision{1, Action::silent, WorkerId{2}});
    add(Decision{2, Action::rejoin, WorkerId{1}});
    const Summary summary = summarise(history());
    EXPECT_FALSE(summary.workers.at(WorkerId{1}).lost);
    EXPECT_TRUE(summary.workers.at(WorkerId{2}).lost);
}

TEST_F(Record, AnEmptyJournalIsARunWithoutTasks) {
    journal.clear();
    EXPECT_EQ(summary_text(), "there were no tasks to run");
    EXPECT_EQ(summarise(history()).makespan, 0);
}

TEST_F(Record, ANodeThatHasServedTwoMastersAccountsForTheLeasesOfBoth) {
    for (const std::uint32_t number : {1U, 2U}) {
        SessionStarted started;
        started.session = number;
        add(started);
        add(WorkerProcess{WorkerId{3}, "far away", 7, 0, number - 1, WorkerId{3}});
        add(LeaseBound{number == 1 ? 200.0 : 11.0, 11});
        if (number > 1) continue;
        add_tasks(1, 2);
        add(LongAttempt{WorkerId{4}, {2, 1}});
    }
    EarlierLeases leases(history(), 0);
    EXPECT_EQ(leases.strays(100).tasks, std::set<TaskNumber>{2});
    leases.account_for(2, WorkerId{3});
    EXPECT_TRUE(leases.empty());
}

TEST_F(Record, AGuestsHostUsesEnergyOnlyWhileItStays) {
    SessionStarted started;
    started.session = 1;
    started.idle_watts = started.peak_watts = 100;
    started.master_host = "home";
    add(started);
    for (const std::uint32_t visit : {1U, 2U}) {
        add(WorkerEnrolled{WorkerId{visit}, "guest", "0", 1, 30.0 * visit});
        add(Decision{30.0 * visit + 5, Action::leave, WorkerId{visit}});
    }
    add(SessionEnded{100, true});
    EXPECT_DOUBLE_EQ(summarise(history()).energy_joules, 100 * (100 + 2 * 5));
}

}  // namespace
}  // namespace gruppetto
