#include "run_request.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/page_releaser.hpp"

namespace gruppetto {
namespace {

TEST(RunRequest, ATaskFileThatIsReleasedAsItIsReadArrivesWhole) {
    std::vector<std::string> commands;
    std::string text = "# so that commands start on line 2\n";
    while (text.size() < 3 * PageReleaser::step) {
        const std::size_t size = commands.size() + 1;
        commands.push_back(std::string(size % 3000 + 1, 'x') + " # size=" + std::to_string(size));
        text += commands.back() + "\n";
    }
    const RunRequest request =
        unpack_request(pack_request({{"-n", "2"}, parse_task_file({"tasks", text})}));
    const TaskList& tasks = request.tasks;
    EXPECT_EQ(request.arguments, (std::vector<std::string>{"-n", "2"}));
    EXPECT_EQ(tasks.origins.source, "tasks");
    EXPECT_EQ(tasks.commands.count, commands.size());
    EXPECT_TRUE(std::ranges::equal(tasks.commands.views(), commands));
    EXPECT_EQ(tasks.origins.lines.back(), commands.size() + 1);
    EXPECT_EQ(tasks.sizes.back(), static_cast<double>(commands.size()));
}

}  // namespace
}  // namespace gruppetto
