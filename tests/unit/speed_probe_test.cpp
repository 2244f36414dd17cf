#include "probes/speed_probe.hpp"

#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <cmath>

namespace gruppetto {
namespace {

TEST(SpeedProbe, OnlyALongOneTellsItsShareOfTheCpu) {
    SpeedProbe probe;
    const Probe brief = probe.run(Probe::first_length);
    EXPECT_GT(brief.cpu, 0);
    EXPECT_GT(brief.memory, 0);
    EXPECT_TRUE(std::isnan(brief.cpu_share));
    EXPECT_EQ(brief.cpu_score(), brief.cpu);
    const Probe whole = probe.run(Probe::long_length);
    EXPECT_GT(whole.cpu_share, 0);
    EXPECT_EQ(whole.cycles > 0, EventCounter::of_cycles().count() >= 0);
}

// Virtual machines seldom count cycles, so the kernel's own clock stands in for them.
TEST(EventCounter, CountsThisThreadOrIsUnknown) {
    EXPECT_TRUE(std::isnan(EventCounter(PERF_TYPE_SOFTWARE, 9999).count()));
    const EventCounter nanoseconds(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    const double before = nanoseconds.count();
    if (std::isnan(before)) GTEST_SKIP() << "the kernel refuses perf_event_open";
    arithmetic_speed(0.01);
    EXPECT_GT(nanoseconds.count() - before, 0.009e9);
}

}  // namespace
}  // namespace gruppetto
