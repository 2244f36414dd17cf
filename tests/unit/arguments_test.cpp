#include <gtest/gtest.h>

#include <regex>

#include "base/errors.hpp"
#include "node/printed_progress.hpp"
#include "replacements.hpp"
#include "task_input.hpp"

namespace gruppetto {
namespace {

// The commands, a line each, or the complaint.
std::string from_table(const std::string& command, const std::string& content,
                       const TableFormat& format = {",", true}) {
    try {
        const TextFile file{"t.csv", content, format.comment,
                            format.nul_separated ? RecordEnd::nul : RecordEnd::line};
        const std::vector sources{parse_table(file, format, column_names_in(command))};
        const Replacements replacements(command, sources);
        std::string commands;
        for (const ArgumentRow& row : sources[0].rows)
            commands += replacements.fill({{&row}, 1}) + "\n";
        return commands;
    } catch (const UsageError& error) {
        return error.what();
    }
}

// The same after whatever it says on standard error.
std::string with_warnings(const std::string& command, const std::string& content,
                          const TableFormat& format = {",", true}) {
    testing::internal::CaptureStderr();
    const std::string commands = from_table(command, content, format);
    return testing::internal::GetCapturedStderr() + commands;
}

TEST(ArgumentTable, ReadsAsTheCleanOneHoweverItWasSaved) {
    for (const char* content :
         {"t,mesh\n1,a\n2,b\n", "\uFEFFt,mesh\r\n1,a\r\n2,b", "t,mesh\r1,a\r2,b\r",
          "\"t\",\"mesh\"\n\"1\", \"a\" \n2,\"b\"\n", ",\nt,mesh,,\n1,a,,\n,,,\n\n2,b\n,\n",
          "Mesh , T\na,1\nb,2\n", "t,mesh\n1,a,\nt,mesh\n2,b\n"}) {
        EXPECT_EQ(from_table("x {t} {mesh}", content), "x 1 a\nx 2 b\n") << content;
    }
}

TEST(ArgumentTable, LinesAboveTheHeaderArePassedOver) {
    for (const std::string above : {"# note\n#\n", "sep=,\r\n", "\"sep=,\"\n", "# a \"quote\n"}) {
        for (const char* command : {"x {t} {mesh}", "x {1} {2}", "x"})
            EXPECT_EQ(with_warnings(command, above + "t,mesh\n1,a\n"), "x 1 a\n") << above;
    }
    for (const std::string above :
         {"Sweep\n\n", "Sweep,\n,\n", "Mesh\n", "\"A title\n", "# one, two\n", "#,t,mesh\n"})
        EXPECT_EQ(with_warnings("x {t} {mesh.}", above + "t,mesh\n1,a\n"), "x 1 a\n") << above;
    EXPECT_EQ(with_warnings("x", "sep=,\n1,a\n", {","}), "x 1 a\n");
}

TEST(ArgumentTable, AHeaderMayStartWithAHash) {
    EXPECT_EQ(with_warnings("x {#id} {pos}", "##v4\n#id,pos\n1,a\n"), "x 1 a\n");
    EXPECT_EQ(with_warnings("x {2}", "##v4\n#id,pos\n1,a\n"),
              "gruppetto: warning: t.csv, line 2 starts with #, and is read as the header; "
              "--comment '#' skips such lines\nx a\n");
}

TEST(ArgumentTable, AHeaderWithGapsIsWarnedAbout) {
    EXPECT_EQ(with_warnings("x", ",a,b\n0,1,2\n"), "x 0 1 2\n");
    EXPECT_EQ(with_warnings("x {b}", "Input,,Output\na,b,c\n1,2,3\n,,\n"), "x 2\n");
    EXPECT_EQ(with_warnings("x", "Input,,Output\na,b,c\n"),
              "gruppetto: warning: t.csv, line 1 is read as the header, though it leaves columns "
              "unnamed; if it is a title, remove it\nx a b c\n");
}

TEST(ArgumentTable, WithAHeaderIsSplitAtTabs) {
    EXPECT_EQ(from_table("x {b}", "Sweep\na\tb\n1\t2 3\n", {{}, true}), "x '2 3'\n");
    EXPECT_EQ(from_table("x {a}", "a\n1\t2\n3\n", {{}, true}), "x $'1\\0112'\nx 3\n");
}

TEST(ArgumentTable, NoRowIsTakenForTheHeaderOrItsRepeat) {
    EXPECT_EQ(from_table("awk '{print}'", "a,b\n1,2\n3,print\n"),
              "awk '{print}' 1 2\nawk '{print}' 3 print\n");
    EXPECT_EQ(from_table("x", "N\nn\n"), "x n\n");
}

TEST(ArgumentTable, ARowThatStartsWithAHashIsWarnedAboutOrSkipped) {
    const std::string table = "a,b\n #1,2\n\"#3\",\"4\n#5\"\n";
    EXPECT_EQ(with_warnings("x {a}", table),
              "gruppetto: warning: t.csv, line 2 starts with #, and is read as a row; "
              "--comment '#' skips such lines\nx '#1'\nx '#3'\n");
    EXPECT_EQ(with_warnings("x", table, {",", true, "#"}), "x '#3' $'4\\012#5'\n");
    EXPECT_EQ(with_warnings("x", "// a\nb\n", {{}, false, "//"}), "x b\n");
}

TEST(ArgumentTable, EntriesThatNulEndsAreTakenAsTheyStand) {
    EXPECT_EQ(with_warnings("x", std::string("#a \0\0b\r\n\0\1", 10), {{}, false, "", true}),
              "x '#a '\nx ''\nx $'b\\015\\012'\nx $'\\001'\n");
}

TEST(ArgumentTable, QuotedCellsKeepSeparatorsQuotesAndLines) {
    EXPECT_EQ(from_table("x", "a,b\n\" 1,5\",\"say \"\"hi\"\"\"\n\"one\n\ntwo\",5\"\n"),
              "x ' 1,5' 'say \"hi\"'\nx $'one\\012\\012two' '5\"'\n");
    EXPECT_EQ(from_table("x {b}", "a b\n1   \"2 3\"\n", {" +", true}), "x '2 3'\n");
}

TEST(ArgumentTable, WhatIsAmbiguousIsNamed) {
    const std::vector<std::array<std::string, 3>> cases{
        {"x", "a;b\n1;2\n", "t.csv, line 1: --colsep does not occur, but ';' does"},
        {"x", "a,b\n1,2\n1,5,2\n", "t.csv, line 3: this has 3 columns, but t.csv, line 1 has 2"},
        {"x", "# a\na;b\n", "t.csv, line 2: --colsep does not occur, but ';' does"},
        {"x {1}", "Sweep,\na,b\n1,2\n", "t.csv, line 1: this looks like a title"},
        {"x {1}", "a,b\nc,d,e\n",
         "t.csv, line 2: this has 3 columns, but t.csv, line 1 has 2; if that is a title"},
        {"x {= s/a{2}// =}", "a,b\n1,2\n", "{= s/a{2}// =}: Perl expressions"},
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
    EXPECT_EQ(read_tasks({"grep -E 'a{3}'", ":::", "f"}).commands.views()[0], "grep -E 'a{3}' f");
    EXPECT_THROW(read_tasks({"cat {-2}", ":::", "f"}), UsageError);
    EXPECT_THROW(read_tasks({"cat {2}", ":::", "f"}), UsageError);
    EXPECT_THROW(read_tasks({"cat", ":::", "f", "g", ":::+", "1"}), UsageError);
}

Pattern::Match found(const std::string& expression, std::string_view text) {
    std::int64_t budget = 10'000'000;
    return Pattern(expression, "").find(text, budget).value();
}

TEST(Pattern, FindsMatchesAnywhereInALongText) {
    for (const std::size_t place : {0U, 1023U, 1024U, 2047U, 2048U, 100'000U}) {
        const std::string text = std::string(place, 'x') + "12345" + std::string(100'000, 'y');
        EXPECT_EQ(found("\\d+", text).at(0), "12345") << place;
        EXPECT_EQ(found("(x|y)*", text).at(0).size(), place > 0 ? place : 100'000);
    }
}

TEST(Pattern, MeansWhatItDoesInEcmascript) {
    const std::string text = "ab\r;[x] 1.5%\v{2}\t-y\n";
    for (const char* expression :
         {"\\s*", ".+", "[^]{3}", "a[]|b", "\\v", "\\u0078", "\\x3b", "[[:d:]]+", "[[:s:]]",
          "[[:w:]]+", "y$", "\\y", "\\{2\\}", "([\\d.]+) ?(%)", "(z)?(b)", "\\b\\d(?!5)", "\\\\v|]",
          "[\\w-]+\\n", "a.*?b"}) {
        std::cmatch match;
        std::regex_search(text.c_str(), match, std::regex(expression),
                          std::regex_constants::match_not_null);
        Pattern::Match expected;
        for (const auto& group : match) expected.emplace_back(group.first, group.second);
        EXPECT_EQ(found(expression, text), expected) << expression;
    }
}

TEST(Pattern, GivesUpWhenItsBudgetIsSpent) {
    // The first is costly at one place in the text, and the second a little at each.
    for (const char* expression : {"(a|aa)+$", "a*+[bc]"}) {
        std::int64_t budget = 1'000'000;
        EXPECT_FALSE(Pattern(expression, "").find(std::string(50'000, 'a') + "!", budget));
    }
    EXPECT_EQ(from_table("x", "1,2\n" + std::string(5000, 'a') + "!\n", {",|a*a*a*[bc]"}),
              "t.csv, line 2: --colsep takes too long to search for here; write a simpler pattern");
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

TEST(PrintedProgress, PassesOverLinesThatCostTooMuch) {
    const std::string costly = std::string(2000, '1') + "\n";
    EXPECT_EQ(printed("(\\d+)\\d*\\d*[%/]", {costly, costly, "7%\n" + costly}),
              std::pair(7.0, 100.0));
}

}  // namespace
}  // namespace gruppetto
