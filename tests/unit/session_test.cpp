// The master's session with its real record, against a worker that the test plays over a local
// link.
#include "master/session.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "kernels/kernel_table.hpp"
#include "node/command_spawner.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr WorkerId only_worker{1};

std::string words_of(const std::optional<StopReason>& reason) {
    return reason ? reason->words : "";
}

class SessionOverLocalLink : public testing::Test {
protected:
    SessionOverLocalLink() {
        plan.options.out = scratch / "run";
        plan.options.workdir = scratch;
        plan.options.policy = "none";
        plan.options.lost_after = 3600;
    }
    ~SessionOverLocalLink() override {
        session.reset();
        fs::remove_all(scratch);
    }

    // The worker has yet to say Hello.
    void open() {
        auto [masters_end, workers_end] = make_local_links();
        session.reset();
        roster.emplace(std::move(masters_end), std::vector{1U});
        worker.emplace(std::move(workers_end));
        session.emplace(plan, *roster);
        batches.clear();
        leases.clear();
    }

    void open_with_worker() {
        open();
        say(hello);
        say(FromWorker{only_worker, Availability{true}});
    }

    bool close(bool complete = true) {
        session->stop();
        session->close();
        const std::atomic<bool> hurry{false};
        return session->run().recorder().close(complete, hurry);
    }

    // Until both ends have nothing more to say.
    void exchange() {
        const Wire::Handler hear = [this](int /*rank*/, const Message& arrived) {
            const auto message = decode<MasterMessage>(arrived.view());
            if (const auto* batch = std::get_if<Batch>(&message))
                batches.push_back({batch->assign, batch->folder.owner, std::exchange(state_, {})});
            if (const auto* state = std::get_if<StartingState>(&message)) state_ = state->bytes;
            if (const auto* granted = std::get_if<Leases>(&message))
                leases.push_back(granted->of_node.until);
        };
        for (bool busy = true; busy;) {
            busy = worker->exchange(hear);
            busy = session->step() || busy;
            busy = worker->exchange(hear) || busy || worker->backlog(0) > 0;
        }
    }

    void say(const AgentMessage& message) {
        worker->send(0, Lane::ordered, encode(message));
        exchange();
    }

    NumberedJob& start(const std::vector<std::string>& commands) {
        Submission submission;
        submission.job.count = commands.size();
        for (const std::string& command : commands) Encoder{submission.job.inputs}(command);
        NumberedJob& job = jobs_.emplace_back(std::move(submission));
        job.is_added = stands_beside_others;
        session->run().recorder().admit(job);
        session->run().start(job);
        exchange();
        return job;
    }

    void end_batch(std::size_t index, Ending ending, bool has_folder = false) {
        const Assign& assign = batches.at(index).assign;
        Completion completion{
            only_worker, {assign.attempt, assign.tasks, ending, 0, 1, 0, unknown, {}}, {}, "why"};
        if (has_folder) completion.folders = {assign.tasks.first};
        say(completion);
    }

    void make_folder(std::size_t index) {
        const Given& batch = batches.at(index);
        make_attempt_folder(plan.options.out, batch.folder, batch.assign.tasks.first);
    }

    std::string write_failure() { return words_of(session->stop_check().cannot_write()); }

    TaskStatus stored_status(TaskNumber task) const {
        return StoredRun(RunFolder(plan.options.out)).history().status(task);
    }

    struct Given {
        Assign assign;
        FolderOwner folder;
        Bytes state;
    };

    fs::path scratch = fs::canonical(make_scratch_folder(current_environment()));
    Plan plan;
    Hello hello{kernels_fingerprint(),
                "node",
                {.cores = {{.cpus = {0}}}, .host_cpus = 1},
                {"another host", 1}};
    std::optional<Roster> roster;
    std::optional<Wire> worker;
    std::optional<Session> session;
    std::vector<Given> batches;
    std::vector<Seconds> leases;
    bool stands_beside_others = false;  // else a job of commands is the run's whole list

private:
    std::deque<NumberedJob> jobs_;
    Bytes state_;
};

TEST_F(SessionOverLocalLink, AJobWaitsForAWorkerThatComesLate) {
    open();
    NumberedJob& job = start({"a"});
    EXPECT_EQ(words_of(session->cannot_finish()), "");
    say(hello);
    say(FromWorker{only_worker, Availability{true}});
    end_batch(0, Ending::succeeded);
    EXPECT_EQ(session->take_ended(), std::vector{&job});
    EXPECT_TRUE(close());
    EXPECT_EQ(stored_status(1), TaskStatus::succeeded);
}

TEST_F(SessionOverLocalLink, ALatecomerThatCannotWorkGetsLeasesButNoTasks) {
    plan.options.gpus_per_task = 1;
    for (const std::uint64_t build : {hello.build, hello.build + 1}) {
        hello.build = build;
        open_with_worker();
        start({"a"});
        say(Heartbeat{7});
        EXPECT_EQ(leases.size(), 1U);
        EXPECT_TRUE(batches.empty());
        EXPECT_EQ(words_of(session->cannot_finish()), "stopping: no worker can take tasks");
        plan.options.overwrite = true;
    }
}

TEST_F(SessionOverLocalLink, ACancelledJobNeverRunsAndItsNeighboursDo) {
    stands_beside_others = true;
    open_with_worker();
    std::vector<NumberedJob*> jobs;
    for (int number = 1; number <= 20; ++number) jobs.push_back(&start({std::to_string(number)}));
    session->run().cancel(*jobs[2]);
    for (std::size_t index = 0; index < batches.size(); ++index) {
        EXPECT_NE(batches[index].assign.tasks.first, 3U);
        end_batch(index, Ending::succeeded);
    }
    EXPECT_EQ(session->take_ended().size(), 19U);
    EXPECT_TRUE(close());
    EXPECT_EQ(stored_status(3), TaskStatus::dropped);
}

TEST_F(SessionOverLocalLink, AFailureIsHandedBackWhileOtherWorkRuns) {
    open_with_worker();
    NumberedJob& failing = start({"fails"});
    failing.awaited = true;
    start({"never ends"});
    end_batch(0, Ending::failed);
    std::vector<NumberedJob*> ended;
    while ((ended = session->take_ended()).empty()) say(Heartbeat{steady_now()});
    EXPECT_EQ(ended, std::vector{&failing});
    EXPECT_EQ(failing.answers.errors.size(), 1U);
    EXPECT_TRUE(session->run().has_job());
}

TEST_F(SessionOverLocalLink, AWinnersMissingFolderStopsTheRunAndItsTaskRunsAgain) {
    open_with_worker();
    NumberedJob& job = start({"kept", "gone"});
    make_folder(0);
    end_batch(0, Ending::succeeded, true);
    end_batch(1, Ending::succeeded, true);
    EXPECT_FALSE(session->run().recorder().catch_up(job.receipt.get()));
    EXPECT_NE(write_failure().find("task 2 succeeded, but its folder"), std::string::npos);
    EXPECT_FALSE(close(false));
    EXPECT_TRUE(fs::exists(plan.options.out / "results/1"));
    EXPECT_EQ(stored_status(1), TaskStatus::succeeded);
    EXPECT_EQ(stored_status(2), TaskStatus::unfinished);
}

TEST_F(SessionOverLocalLink, AMasterWhoseFolderIsReplacedTouchesNeitherFolder) {
    open_with_worker();
    NumberedJob& job = start({"a"});
    make_folder(0);
    fs::rename(plan.options.out, scratch / "moved");
    fs::create_directories(plan.options.out / "attempts");
    std::ofstream(plan.options.out / "journal") << "another's";
    make_folder(0);
    end_batch(0, Ending::succeeded, true);
    EXPECT_FALSE(session->run().recorder().catch_up(job.receipt.get()));
    EXPECT_FALSE(close(false));
    for (const fs::path& folder : {plan.options.out, scratch / "moved"}) {
        EXPECT_FALSE(fs::is_empty(folder / "attempts"));
        EXPECT_FALSE(fs::exists(folder / "results") || fs::exists(folder / "run.h5"));
    }
    EXPECT_EQ(try_read_file(plan.options.out / "journal"), "another's");
}

TEST_F(SessionOverLocalLink, TheFarmsTroubleCostsNoTaskAndStopsTheRunOnlyIfItMust) {
    open_with_worker();
    start({"a"});
    say(Hindrance{"no processes", false, only_worker});
    end_batch(0, Ending::stopped);
    EXPECT_EQ(write_failure(), "");
    EXPECT_EQ(words_of(session->cannot_finish()),
              "stopping: no worker can run tasks: no processes");
    say(Hindrance{"no space", true, only_worker});
    EXPECT_EQ(write_failure(), "stopping: no space");
    close(false);
    EXPECT_EQ(stored_status(1), TaskStatus::unfinished);
}

TEST_F(SessionOverLocalLink, NoTaskFailsOnceTheDiskHasBeenFoundFull) {
    open_with_worker();
    start({"before", "after"});
    end_batch(0, Ending::failed);
    say(Hindrance{"no space", true, only_worker});
    end_batch(1, Ending::failed);
    close(false);
    EXPECT_EQ(stored_status(1), TaskStatus::failed);
    EXPECT_EQ(stored_status(2), TaskStatus::unfinished);
}

TEST_F(SessionOverLocalLink, ANewSessionStartsNoTaskWhileALeaseOfTheLastMayHold) {
    for (const bool idempotent : {false, true}) {
        plan.options.idempotent = idempotent;
        plan.options.out = scratch / std::to_string(static_cast<int>(idempotent));
        plan.options.resume = true;
        open_with_worker();
        say(Heartbeat{7});
        EXPECT_GT(leases.at(0), 7);
        start({"a"});
        close(false);  // without the worker's answer
        open_with_worker();
        start({"a"});
        EXPECT_EQ(batches.size(), idempotent ? 1U : 0U);
    }
}

TEST_F(SessionOverLocalLink, AStateTooLargeForTheCacheComesBackFromDisk) {
    const Bytes state(40U << 20U, 's');
    open_with_worker();
    start({"a"});
    say(SavedState{only_worker, {batches.at(0).assign.attempt, 1, 0, false}, state});
    while (session->run().recorder().checkpoints().unwritten_bytes() > 0) exchange();
    EXPECT_TRUE(session->run().recorder().checkpoints().latest().at(1).checkpoint.state.empty());
    end_batch(0, Ending::halted);
    EXPECT_TRUE(batches.at(1).assign.continues);
    EXPECT_TRUE(batches.at(1).state == state);
}

}  // namespace
}  // namespace gruppetto
