// What is estimated of commands and of a job: their steps, and the time left.
#include <gtest/gtest.h>

#include <cmath>

#include "core/master_core.hpp"
#include "master/time_left.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto {
namespace {

TEST(CommandSteps, TheProgramIsTheFirstThatDoesWork) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"blastn -db nt", "blastn"},
        {"cd run7 && OMP_NUM_THREADS=2 ./bin/sim2 x > log", "sim"},
        {"module load gcc; source env.sh; timeout 60 python3.11 -u fit.py 3", "fit.py"},
        {"bash jobs/job17.sh", "job.sh"},
        {"(cd 'a b'; \"./relax\" 1)", "relax"},
        {"gzip -c a | wc", "gzip"},
        {"echo hello", ""},
        {"", ""}};
    for (const auto& [command, program] : cases) EXPECT_EQ(program_of(command), program) << command;
}

TEST(CommandSteps, ARareProgramJoinsTheCommonest) {
    CommandSteps steps;
    for (int line = 0; line < 4; ++line) {
        for (const char* command : {"dock a", "dock b", "fold a"}) steps.count(command);
    }
    steps.count("merge");
    steps.settle();
    EXPECT_EQ(steps.size(), 2U);
    EXPECT_NE(steps.step_of("fold b"), steps.step_of("dock c"));
    EXPECT_EQ(steps.step_of("merge"), steps.step_of("dock c"));
}

// One worker, which the test plays.
class TimeLeft : public testing::Test {
protected:
    TimeLeft() {
        core_.enrol(0, "host", {worker_, 1});
        core_.receive(0, worker_, Availability{true});
    }

    void submit(std::vector<Work> job) { core_.submit(now_, std::move(job)); }
    void finish_after(Seconds seconds) {
        const Attempt& attempt = *core_.state().attempts.first_on(worker_);
        const Ended ended{
            attempt.id, attempt.work.tasks, Ending::succeeded, now_, now_ + seconds, 0, unknown,
            {}};
        core_.receive(now_ += seconds, worker_, ended);
    }
    Seconds left_at_age(Seconds age, double share = 0) {
        const Report report{.attempt = core_.state().attempts.first_on(worker_)->id,
                            .age = age,
                            .done = share,
                            .total = share > 0 ? 1.0 : 0.0,
                            .speed = {}};
        core_.receive(now_ + age, NodeId{0}, Heartbeat{now_ + age, {{worker_, report}}});
        return time_left(core_.state(), core_.state().baselines.total_seconds(), now_ + age);
    }

private:
    WorkerId worker_{1};
    MasterCore core_{{}, std::make_unique<Policy>()};
    Seconds now_ = 0;
};

TEST_F(TimeLeft, NeedsAFinishedTaskOrProgress) {
    submit({{.tasks = {1, 3}}});
    EXPECT_TRUE(std::isnan(left_at_age(5)));
    EXPECT_DOUBLE_EQ(left_at_age(5, 0.5), 25);
}

TEST_F(TimeLeft, FollowsTheSizesOfWhatIsLeft) {
    submit({{.tasks = {1, 1}, .size = 100}, {.tasks = {2, 10}, .size = 1}});
    finish_after(100);
    EXPECT_DOUBLE_EQ(left_at_age(0.5), 9.5);
}

TEST_F(TimeLeft, DoesNotJudgeOneStepByAnother) {
    submit({{.tasks = {1, 2}}, {.tasks = {3, 2}, .step = StepId{1}}});
    finish_after(1);
    EXPECT_TRUE(std::isnan(left_at_age(0.5)));
    finish_after(1);
    finish_after(60);
    EXPECT_DOUBLE_EQ(left_at_age(20), 40);
}

TEST_F(TimeLeft, IsUnknownOnceTheLastTaskHasOutlastedItsPeers) {
    submit({{.tasks = {1, 3}}});
    finish_after(10);
    finish_after(10);
    EXPECT_DOUBLE_EQ(left_at_age(4), 6);
    EXPECT_TRUE(std::isnan(left_at_age(20)));
}

}  // namespace
}  // namespace gruppetto
