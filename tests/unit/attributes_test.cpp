// Tasks' attributes, one by one and as a table.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.hpp"
#include "task_input.hpp"
#include "tasks/task_table.hpp"

namespace gruppetto {
namespace {

TaskTable table_from(std::string text) {
    TaskList list = parse_task_file({"tasks", std::move(text)});
    return {list, {}};
}

std::vector<Position> parents_in(const TaskTable& table, Position task) {
    std::vector<Position> parents;
    const Dependencies& dependencies = table.dependencies();
    dependencies.each_parent(dependencies.join_before(task),
                             [&](Position parent) { parents.push_back(parent); });
    return parents;
}

TEST(Attributes, BeginOnlyWhereBashSeesAComment) {
    for (const char* line : {"echo '#: name=a'", R"(echo " #: name=a")", "echo a#: name=a",
                             R"(echo \ #: name=a)", "echo $(echo ' #: name=a')"})
        EXPECT_EQ(split_attributes(line).attributes, "") << line;
    const CommentedCommand split = split_attributes("echo '#' \t#:name=a  cpus=2 ");
    EXPECT_EQ(trim(split.command), "echo '#'");
    EXPECT_EQ(Attributes(split.attributes).terms({}).shape.cpus, 2U);
}

RC_GTEST_PROP(Attributes, AnyValueIsReadBack, (std::string value)) {
    std::erase(value, '\0');
    Attributes attributes;
    attributes[Key::publish] = value;
    attributes.row = {{"a column", value}};
    const std::string text = attributes.text();

    const Attributes read(text);
    RC_ASSERT(read[Key::publish] == value && !read.has(Key::name));
    RC_ASSERT(read.row.size() == 1U && read.row[0].value == value);
}

TEST(Attributes, MemoryIsInMegabytesUnlessItSaysOtherwise) {
    EXPECT_EQ(parse_memory("500"), 500U << 20U);
    EXPECT_EQ(parse_memory("1.5G"), 1536U << 20U);
    EXPECT_EQ(parse_memory("2gb"), std::uint64_t{2} << 30U);
    const Terms range = Attributes("mem=4G..32G").terms({});
    EXPECT_EQ(range.shape.memory * 8, range.most_memory);
}

TEST(Attributes, ACountMayBeWrittenAsATableHasIt) {
    EXPECT_EQ(Attributes("cpus=2.0").terms({}).shape.cpus, 2U);
    EXPECT_EQ(Attributes("ranks=1.6E+01").terms({}).shape.ranks, 16U);
}

TEST(Attributes, ValuesThatMakeNoSenseAreRefused) {
    for (const char* text :
         {"cpus=0",           "cpus=1.5",      "cpus=-1",       "cpus=99999999999", "gpus=1.5",
          "gpus=nan",         "mem=8G..4G",    "mem=-1",        "mem=1e99G",        "ranks=0",
          "time=soon",        "time=-1",       "size=inf",      "priority=high",    "retries=-1",
          "idempotent=maybe", "name=7",        "name=a name=b", "restart=../x",     "restart=/x",
          "name='open",       "publish='a\nb'"})
        EXPECT_THROW(Attributes(text).check(), UsageError) << text;
}

TEST(TaskTable, ParentsComeInTheOrderOfAfterAndThenOfTheList) {
    const TaskTable table = table_from(
        "x #: name=b2\nx #: name=a\nx #: name=b1\nx #: after=b*,a\nx #: name=b-all after=b*\nx #: "
        "after=*1,b1\n");
    EXPECT_EQ(parents_in(table, 3), (std::vector<Position>{0, 2, 4, 1}));
    EXPECT_EQ(parents_in(table, 4), (std::vector<Position>{0, 2})) << "a glob spares its own task";
    EXPECT_EQ(parents_in(table, 5), (std::vector<Position>{2}));
}

TEST(TaskTable, ManyAfterManyShareOneJoin) {
    std::string text;
    for (int task = 0; task < 1000; ++task)
        text += "x #: name=a" + std::to_string(task) + "\nx #: after=a*\n";
    EXPECT_EQ(table_from(text).dependencies().joins(), 1U);
}

TEST(TaskTable, StepsFollowFromTheProgramUnlessTheyAreDeclared) {
    const TaskTable table =
        table_from("./fit a #: name=a\nsort b\nX=1 ./fit c\n./fit d #: step=last\n");
    EXPECT_EQ(table.step_of(0), table.step_of(2));
    EXPECT_NE(table.step_of(0), table.step_of(1));
    EXPECT_EQ(table.steps().at(index_of(table.step_of(3))), "last");
}

}  // namespace
}  // namespace gruppetto
