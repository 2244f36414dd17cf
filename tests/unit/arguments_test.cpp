#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "replacements.hpp"
#include "task_list.hpp"
#include "worker/printed_progress.hpp"

namespace gruppetto {
namespace {

// The commands, a line each, or the complaint.
std::string from_table(const std::string& command, std::string_view content,
                       const std::string& colsep = ",") {
    try {
        const std::vector sources{parse_table(content, "t.csv", {colsep, true})};
        const Replacements replacements(command, sources);
        std::string commands;
        for (const ArgumentRow& row : sources[0].rows)
            commands += replacements.fill({&row}, 1) + "\n";
        return commands;
    } catch (const UsageError& error) {
        return error.what();
    }
}

TEST(ArgumentTable, ReadsAsTheCleanOneHoweverItWasSaved) {
    for (const char* content :
         {"t,mesh\n1,a\n2,b\n", "\uFEFFt,mesh\r\n1,a\r\n2,b", "t,mesh\r1,a\r2,b\r",
          "\"t\",\"mesh\"\n\"1\", \"a\" \n2,\"b\"\n", ",\nt,mesh,,\n1,a,,\n,,,\n\n2,b\n,\n",
          "Mesh , T\na,1\nb,2\n", "t,mesh\n1,a,\nt,mesh\n2,b\n"}) {
        EXPECT_EQ(from_table("x {t} {mesh}", content), "x 1 a\nx 2 b\n") << content;
    }
}

TEST(ArgumentTable, QuotedCellsKeepSeparatorsQuotesAndLines) {
    EXPECT_EQ(from_table("x", "a,b\n\" 1,5\",\"say \"\"hi\"\"\"\n\"one\n\ntwo\",5\"\n"),
              "x ' 1,5' 'say \"hi\"'\nx $'one\\012\\012two' '5\"'\n");
    EXPECT_EQ(from_table("x {b}", "a b\n1   \"2 3\"\n", " +"), "x '2 3'\n");
}

TEST(ArgumentTable, WhatIsAmbiguousIsNamed) {
    const std::vector<std::array<std::string, 3>> cases{
        {"x", "a;b\n1;2\n", "t.csv, line 1: --colsep does not occur, but ';' does"},
        {"x", "a,b\n1,2\n1,5,2\n", "t.csv, line 3: this has 3 columns, but t.csv, line 1 has 2"},
        {"x", "a,b\n1\n", "t.csv, line 2: this has 1 column"},
        {"x", "a,b\n\"1,2\n3,4\n", "t.csv, line 2: a quote is opened and never closed"},
        {"x", "a,b\n\"1\"x,2\n", "t.csv, line 2: text follows the closing quote in column 1"},
        {"x", "\xFF\xFE", "t.csv is UTF-16"},
        {"x \"{c}\"", "a,b\n1,2\n", "{c} names no column; the header has a, b"},
        {"x {a}", "a,a\n1,2\n", "the header has more than one column 'a'"},
        {"x {out}", "in,out\n1,2\n", "{out} is the attempt's folder"},
        {"x {= s/a/b/ =}", "a,b\n1,2\n", "{= s/a/b/ =}: Perl expressions"}};
    for (const auto& [command, content, complaint] : cases)
        EXPECT_EQ(from_table(command, content).substr(0, complaint.size()), complaint);
}

TEST(Replacements, TheShellsOwnBracesStay) {
    EXPECT_EQ(from_table("awk '{print}' ${1} {x,y} {1..3} {tabs}; { :; }", "tabs,b\n1,2\n"),
              "awk '{print}' ${1} {x,y} {1..3} 1; { :; }\n");
    EXPECT_EQ(read_tasks({"grep -E 'a{3}'", ":::", "f"}).commands[0], "grep -E 'a{3}' f");
    EXPECT_THROW(read_tasks({"cat {2}", ":::", "f"}), UsageError);
    EXPECT_THROW(read_tasks({"cat", ":::", "f", "g", ":::+", "1"}), UsageError);
}

TEST(Pattern, FindsMatchesAnywhereInALongText) {
    for (const std::size_t place : {0U, 1023U, 1024U, 2047U, 2048U, 100'000U}) {
        const std::string text = std::string(place, 'x') + "12345" + std::string(100'000, 'y');
        EXPECT_EQ(Pattern("\\d+", "").find(text).at(0), "12345") << place;
        EXPECT_FALSE(Pattern("(x|y)*", "").find(text).empty());
    }
}

std::pair<double, double> printed(const std::string& expression,
                                  const std::vector<std::string>& chunks) {
    PrintedProgress progress(expression);
    for (const std::string& chunk : chunks) progress.read({{}, 1, Stream::out, chunk}, 1);
    Observation seen;
    progress.add_to(seen, 1);
    return {seen.done, seen.total};
}

TEST(PrintedProgress, TakesTheLatestWholeLineThatMatches) {
    EXPECT_EQ(printed("(\\d+)/(\\d+)", {"1/9\n2/", "9\nother\n3/1"}), std::pair(2.0, 9.0));
    EXPECT_EQ(printed("([\\d.]+) ?%", {"\r 5 %\r12.5 %\r"}), std::pair(12.5, 100.0));
    EXPECT_EQ(printed("at (.*)", {"at 0.25\r\nat last\n"}), std::pair(0.25, 1.0));
    EXPECT_EQ(printed("step (\\d+)", {"step 1\n"}), std::pair(1.0, 0.0));
}

}  // namespace
}  // namespace gruppetto
