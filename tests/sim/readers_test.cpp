#include <gtest/gtest.h>

#include <cmath>

#include "base/errors.hpp"
#include "sim/workload.hpp"

namespace gruppetto::sim {
namespace {

const std::string trace_header = "job,task,attempt,start,end,status,size\n";

std::vector<Seconds> durations_of(const Job& job) {
    std::vector<Seconds> durations;
    durations.reserve(job.tasks.size());
    for (const RecordedTask& task : job.tasks) durations.push_back(task.duration);
    return durations;
}

std::string complaint_about(const std::string& text) {
    const TextFile source{"t.csv", text};
    try {
        is_sacct_output(source) ? read_sacct(source) : read_trace(source);
    } catch (const UsageError& error) {
        return error.what();
    }
    return "";
}

TEST(Trace, TakesEachTasksLastSuccessInOrderOfFirstStart) {
    const std::vector<Job> jobs = read_trace({"t", trace_header + "a,2,0,1,4,ok,0\n"
                                                                  "a,1,0,0,,killed,\n"
                                                                  "a,1,2,7,12,ok,50\n"
                                                                  "a,1,1,2,3,ok,50\n"
                                                                  "a,3,0,0,9,failed,\n"
                                                                  "b,1,0,0,7,ok,\n"});
    ASSERT_EQ(jobs.size(), 2U);
    EXPECT_EQ(durations_of(jobs[0]), (std::vector{5.0, 3.0}));
    EXPECT_EQ(jobs[0].tasks[0].size, 50);
    EXPECT_TRUE(std::isnan(jobs[0].tasks[1].size));
    EXPECT_EQ(jobs[0].left_out, 1U);
    EXPECT_EQ(jobs[0].workers, 2U);
}

TEST(Trace, TakesPhasesAndCpuTimeFromTheSamplesOfTheSuccess) {
    const TextFile samples{"s",
                           "job,task,time,attempt,phases_done,cpu_s\n"
                           "a,1,3,0,1,\na,1,18,1,2,\na,1,12,1,1,\na,1,20,1,,5\nb,1,1,0,1,\n"};
    const Job job = read_trace({"t", trace_header + "a,1,1,10,20,ok,\n"}, &samples).at(0);
    EXPECT_EQ(job.progress, Progress::phased);
    EXPECT_EQ(job.tasks.at(0).phase_ends, (std::vector{0.2, 0.8}));
    EXPECT_EQ(job.tasks.at(0).cpu_share, 0.5);
}

TEST(Trace, ReadsAsPeopleSaveIt) {
    for (const char* text : {
             "\xEF\xBB\xBFjob,task,start,end,status\r\na,1,0,1.5,ok\r\na,2,1,3,ok",
             "job,task,start,end,status\ra,1,0,1.5,ok\r\r,,,,\ra,2,1,3,ok\r",
             "sep=;\n# by \"x\njob;task;start;end;status\na;1;0;1,5;ok\n# note;;\na;2;1;3;ok\n",
             "My jobs\n\nStatus;END;Start;Task;Job\nOK;1,5;0;1;a\nok;3;1;2;a\n",
             "job\ttask\tstart\tend\tstatus\na\t1\t0\t 1.5 \tok\t\na\t2\t1\t3\tok\n",
             "\"job\",task,start,end,status,note\na,1,0,\"1.5\",ok,\"x,\"\"\ny\"\na,2,1,3,ok\n",
             "job,task,start,end,status\na,1,0,1.5,ok\njob,task,start,end,status\na,2,1,3,ok\n",
         }) {
        EXPECT_EQ(durations_of(read_trace({"t", text}).at(0)), (std::vector{1.5, 2.0})) << text;
    }
}

TEST(Trace, ARowThatStartsWithAHashIsWarnedAboutOrSkipped) {
    const std::string text = trace_header + "a,1,0,0,1,ok,\n#a,2,0,0,1,ok,\n";
    testing::internal::CaptureStderr();
    EXPECT_EQ(read_trace({"t", text}).size(), 2U);
    EXPECT_EQ(read_trace({"t", text, "#"}).size(), 1U);
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "gruppetto: warning: t, line 3 starts with #, and is read as a row; --comment '#' "
              "skips such lines\n");
}

TEST(Readers, NameTheFileLineAndColumnOfAnError) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {trace_header + "\na,1,0,0,soon,ok,\n", "t.csv, line 3, column 5 (end): 'soon' is not"},
        {trace_header + "a,1,0,5,4,ok,\n", "line 2, column 5 (end): the attempt ends before"},
        {trace_header + "a,1,0,,4,ok,\n", "line 2, column 4 (start): a number is missing"},
        {trace_header + "a,1,0,0,4,done,\n", "line 2, column 6 (status): 'done'"},
        {trace_header + "a,1,0,0,4,ok,-1\n", "line 2, column 7 (size)"},
        {trace_header + "a,1,0,0,4,ok,1,000\n", "line 2, column 8: the header has only 7"},
        {trace_header + "a,\"1,0,0,4,ok,\n", "line 2, column 2 (task): a quote is opened"},
        {trace_header + "\"a\nb\",1,0,0,4,ok,\na,2,0,0,nan,ok,\n", "line 4, column 5"},
        {"job;task;start;end;status\na;1;0,5;1.234;ok\n", "column 4 (end): '1.234' is not"},
        {"job,task,start,end,status,End\n", "line 1, column 6 (end): an earlier column"},
        {"Title\njob,task,start,stop,status\n", "line 2: the header lacks the column end"},
        {trace_header, "t.csv has no attempt that is ok"},
        {std::string("\xFF\xFEj\0o\0", 6), "UTF-16"},
        {"\"JobID\"|State|Elapsed\n7_1|COMPLETED.|1:00\n", "line 2, column 2 (state)"},
        {"  JobID   State Elapsed\n------- ------- -------\n", "make it with `sacct --parsable2"},
        {"JobID|JobName|State\n", "lacks the column Elapsed; make it with `sacct"},
        {"JobID|State|Elapsed\n7_1|COMPLETED|long\n", "line 2, column 3 (elapsed): 'long'"},
    };
    for (const auto& [text, wanted] : cases) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, wanted, complaint_about(text));
    }
}

TEST(Sacct, ReadsEachFormOfDuration) {
    const Job job = read_sacct({"s",
                                "JobID|JobName|State|Elapsed\n"
                                "7_10|\"x|COMPLETED|1-02:00:03\n7_9|x|COMPLETED|05:30\n"
                                "7_11|x|COMPLETED|00:00:00\n7_12|x|CANCELLED by 0|00:00:09\n"
                                "7_[13-17:2,20%4]|x|PENDING|00:00:00\n8|y|COMPLETED|00:01:00\n"})
                        .at(0);
    EXPECT_EQ(job.name, "7");
    EXPECT_EQ(durations_of(job), (std::vector{330.0, 93603.0, 0.5}));
    EXPECT_EQ(job.left_out, 5U);
    const TextFile by_clock{
        "s", "JobID|State|Start|End\n5|COMPLETED|2026-02-28T23:59:00|2026-03-01T00:01:00\n"};
    EXPECT_EQ(durations_of(read_sacct(by_clock).at(0)), std::vector{120.0});
}

TEST(Distribution, HasTheStatedShape) {
    const auto share_above = [](const char* distribution, Seconds limit) {
        double above = 0;
        for (const Seconds duration : durations_of(draw_job(distribution, 10'000, 1))) {
            if (duration > limit) ++above;
        }
        return above / 10'000;
    };
    EXPECT_EQ(durations_of(draw_job("constant:2m", 2, 1)), (std::vector{120.0, 120.0}));
    EXPECT_NEAR(share_above("lognormal:10:0.5", 10 * std::exp(0.5)), 0.159, 0.02);
    EXPECT_NEAR(share_above("pareto:10:2", 20), 0.25, 0.02);
    EXPECT_NEAR(share_above("bimodal:1:9:0.1", 5), 0.1, 0.02);
    EXPECT_THROW(draw_job("pareto:10:0", 1, 1), UsageError);
}

}  // namespace
}  // namespace gruppetto::sim
