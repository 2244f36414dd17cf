// What the kernel says of a task's memory.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "node/task_cgroup.hpp"
#include "probes/memory.hpp"

namespace gruppetto {
namespace {

TEST(TaskMemory, AProcessHasItsOwnPagesCounted) {
    const std::uint64_t before = own_memory_of(getpid()).value();
    const std::string held(64U << 20U, 'x');
    EXPECT_GE(own_memory_of(getpid()).value(), before + held.find_last_of('x') / 2);
}

TEST(TaskMemory, OnlyAKillAtTheCgroupsOwnLimitIsItsRunningOut) {
    const std::filesystem::path delegated =
        testing::TempDir() + "cgroup" + std::to_string(getpid());
    std::filesystem::create_directory(delegated);
    const TaskCgroup group(delegated);
    const auto events = std::filesystem::directory_iterator(delegated)->path() / "memory.events";
    std::ofstream(events) << "low 0\nhigh 0\nmax 0\noom 0\noom_kill 1\noom_group_kill 1\n";
    EXPECT_FALSE(group.has_run_out());
    std::ofstream(events) << "low 0\nhigh 0\nmax 37\noom 1\noom_kill 3\noom_group_kill 1\n";
    EXPECT_TRUE(group.has_run_out());
    std::filesystem::remove_all(delegated);
}

}  // namespace
}  // namespace gruppetto
