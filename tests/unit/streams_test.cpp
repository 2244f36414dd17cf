#include <gtest/gtest.h>

#include "base/draws.hpp"
#include "record/task_cells.hpp"
#include "runtime/stream_window.hpp"

namespace gruppetto {
namespace {

TEST(TaskCells, BehaveAsAVector) {
    Draws draws{1};
    TaskCells<int> cells;
    std::vector<int> plain;
    for (int round = 0; round < 500; ++round) {
        plain.resize(plain.size() + draws.below(80));
        cells.grow_to(plain.size());
        const std::uint64_t first = draws.below(plain.size() + 1);
        const std::uint64_t count = draws.below(round % 2 == 0 ? 3 : 15'000);
        const auto change = [round](int& cell) { cell = round % 3 == 0 ? cell + 1 : round % 4; };
        cells.change(first, count, change);
        for (auto index = first; index < std::min(first + count, plain.size()); ++index)
            change(plain[index]);

        std::vector<int> by_runs;
        cells.each_run(0, cells.size(), [&](int cell, std::uint64_t length) {
            EXPECT_TRUE(by_runs.empty() || by_runs.back() != cell);
            by_runs.insert(by_runs.end(), length, cell);
        });
        ASSERT_EQ(by_runs, plain) << "round " << round;
    }
}

TEST(StreamWindow, HasATaskForEachWorkerUntilTheSizeOfAResultIsKnown) {
    StreamWindow window(0, unknown);
    window.note_inputs(1, 8);
    EXPECT_EQ(window.room(0, 100), 101);
    window.note_results(3600, 1, 8);
    EXPECT_EQ(window.room(100, 100), 700);
}

TEST(StreamWindow, KeepsWorkersBusyHoweverLargeTheResults) {
    StreamWindow window(0, unknown);
    window.note_results(1, 1, 50'000'000);
    EXPECT_EQ(window.room(101, 100), 0);
    EXPECT_EQ(window.room(100, 100), 1);
}

TEST(StreamWindow, FollowsTheRateUpToItsMemoryAndBack) {
    StreamWindow window(0, 8);
    window.note_inputs(1, 8);
    window.note_results(1, 1000, 8000);
    EXPECT_EQ(window.room(0, 2), 500);
    EXPECT_EQ(window.room(400, 2), 0);
    window.note_results(2, 100'000'000, 800'000'000);
    EXPECT_EQ(window.room(0, 2), ((8U << 20U) + (256U << 10U)) / 16);
    for (const Seconds now : {10, 20, 30}) window.note_results(now, 1, 8);
    EXPECT_EQ(window.room(0, 2), 16);
}

}  // namespace
}  // namespace gruppetto
