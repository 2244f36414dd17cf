#include "analysis/screen.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.hpp"

namespace gruppetto {
namespace {

// 2,000 busy nodes of four workers. One is lost, and one has a slow worker.
Snapshot large_run() {
    Snapshot run{.tasks = 5'000'000, .succeeded = 1'200'000, .failed = 1, .elapsed = 40'000};
    for (std::uint32_t number = 1; number <= 8000; ++number) {
        run.workers.push_back({WorkerId{number}, fmt::format("node{}", (number + 3) / 4), "busy",
                               SpeedClass::average, number, static_cast<Seconds>(number % 500),
                               0.5});
    }
    for (std::size_t index = 6000; index < 6004; ++index) run.workers[index].activity = "lost";
    run.workers[7000].speed_class = SpeedClass::low;
    run.workers[4321].age = 30'000;
    run.workers[4321].name = "the-oldest";
    for (int step = 0; step < 50; ++step)
        run.steps.push_back({fmt::format("step{}", step), 100'000, 24'000});
    run.steps[37].running = 8000;
    remember(run.failures, 100, "task 7 failed: \x1b[2J" + std::string(300, 'x'));
    remember(run.decisions, 200, "worker 6001 is lost");
    return run;
}

TEST(Screen, ShowsWhatIsUrgentAmong2000NodesInAnyTerminal) {
    const std::vector<AllocationLine> jobs{{"18", "PENDING", "500", "1-00:00:00", "Priority"},
                                           {"17", "RUNNING", "2000", "3:00:00", "None"}};
    for (const ScreenSize size : {ScreenSize{80, 24}, ScreenSize{200, 60}}) {
        const auto lines = draw_screen("running", large_run(), true, jobs, size);
        const std::string screen = join(lines, "\n");
        EXPECT_LE(lines.size(), size.rows);
        EXPECT_LE(std::ranges::max(lines, {}, &std::string::size).size(), size.columns);
        for (const char* const text : {"2000, 2 in trouble", "node1501", "node1751", "1 slow",
                                       "step37", "the-oldest", "Priority", "task 7 failed"})
            EXPECT_NE(screen.find(text), std::string::npos) << text << " in\n" << screen;
        EXPECT_EQ(screen.find('\x1b'), std::string::npos);
    }
}

TEST(Screen, NeverOutgrowsATinyTerminal) {
    for (std::size_t columns = 2; columns < 80; columns += 7) {
        const auto lines =
            draw_screen("running", large_run(), true, {}, {columns, columns / 4 + 1});
        EXPECT_LE(lines.size(), columns / 4 + 1);
        EXPECT_LE(std::ranges::max(lines, {}, &std::string::size).size(), columns);
    }
}

}  // namespace
}  // namespace gruppetto
