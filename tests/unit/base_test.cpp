// Encoding, and the text that users write and read.
#include <gtest/gtest.h>

#include "base/bytes.hpp"
#include "base/controls.hpp"
#include "base/errors.hpp"
#include "base/hints.hpp"
#include "base/process.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "bash.hpp"
#include "master/console.hpp"
#include "node/runner_handle.hpp"
#include "task_input.hpp"

namespace gruppetto {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;
using Views = std::vector<std::string_view>;

struct Parcel {
    std::uint16_t number = 0;
    bool flag = false;
    Strings words;
    std::variant<double, std::string> choice;

    bool operator==(const Parcel&) const = default;
    void fields(auto& visit) { visit(number, flag, words, choice); }
};

const Parcel parcel{0x0102, true, {"a", ""}, "xy"};

TEST(Encoding, IsLittleEndianWithLengthsOf32Bits) {
    EXPECT_EQ(encode(parcel), "\2\1\1\2\0\0\0\1\0\0\0a\0\0\0\0\1\2\0\0\0xy"s);
    EXPECT_TRUE(decode<Parcel>(encode(parcel)) == parcel);
}

TEST(Encoding, RefusesTooFewAndTooManyBytes) {
    const Bytes bytes = encode(parcel);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THROW(decode<Parcel>(bytes.substr(0, size)), DecodeError) << size;
    }
    EXPECT_THROW(decode<Parcel>(bytes + "x"), DecodeError);
}

TEST(Encoding, RefusesFalseLengthsAndUnknownAlternatives) {
    EXPECT_THROW(decode<Strings>("\xFF\xFF\xFF\xFF"), DecodeError);
    EXPECT_THROW(decode<decltype(Parcel::choice)>("\2\0\0\0\0"s), DecodeError);
}

TEST(Durations, AreReadInEveryUnit) {
    const std::pair<const char*, Seconds> cases[]{{"90", 90},   {"1.5s", 1.5},    {"250ms", 0.25},
                                                  {"10m", 600}, {"2h", 7200},     {"1d", 86400},
                                                  {"1e2", 100}, {"1:30:05", 5405}};
    for (const auto& [text, seconds] : cases) EXPECT_EQ(parse_duration(text), seconds) << text;
}

TEST(Durations, ThatAreAmbiguousOrImpossibleAreRefused) {
    for (const char* text :
         {"", "s", "-1", "1,5", "1:30", "1:2:3:4", "nan", "inf", "1e308d", "5x", "1h30m", "1::0"}) {
        EXPECT_FALSE(parse_duration(text)) << text;
    }
}

TEST(Text, RoundsBeforeItChoosesAUnit) {
    const std::pair<Seconds, const char*> cases[]{
        {0.012, "12 ms"},        {0.0999, "0.1 s"},      {99.94, "99.9 s"},   {99.96, "1 min 40 s"},
        {3599.4, "59 min 59 s"}, {3599.6, "1 h 00 min"}, {9e4, "25 h 00 min"}};
    for (const auto& [seconds, text] : cases) EXPECT_EQ(format_duration(seconds), text);
    EXPECT_EQ(format_energy(0), "0 J");
    EXPECT_EQ(format_energy(0.00002), "0 J");
    EXPECT_EQ(format_energy(12.34), "12.3 J");
    EXPECT_EQ(format_energy(999.6), "1.0 kJ");
    EXPECT_EQ(format_energy(7.2e6), "2.00 kWh");
}

TEST(Text, PrintableEscapesControlsAndCutsBetweenCharacters) {
    EXPECT_EQ(printable("a\n\x1b[2J\r"), "a\\n\\x1b[2J\\x0d");
    EXPECT_EQ(printable("aéb", 2), "aé...");
    EXPECT_EQ(printable("ab", 2), "ab");
    EXPECT_EQ(printable("\t\x7f\xc2\x9b"), "\\t\\x7f\\xc2\\x9b");
    // The second byte of Û is 0x9b, which is a control only on its own.
    EXPECT_EQ(printable("Û\x9b\xe9"), "Û\\x9b\xe9");
}

TEST(Text, SettingsAreCutAtTheirFirstEqualsSign) {
    using Settings = std::vector<std::pair<std::string_view, std::string_view>>;
    EXPECT_EQ(split_settings("a=1,flag,path=x=y,=2"),
              (Settings{{"a", "1"}, {"flag", ""}, {"path", "x=y"}, {"", "2"}}));
}

TEST(Environments, LoseOnlyTheEntriesWithAGivenPrefix) {
    Environment environment{"A=1", "AB=2", "BC=3", "C=B"};
    erase_by_prefix(environment, {"A=", "B"});
    EXPECT_EQ(environment, (Environment{"AB=2", "C=B"}));
}

TEST(Hints, AreSafeToShowAndMeanTheSameToBash) {
    for (const char* text :
         {"a b", "it's", "~$x*", "\x1b[2J\\n'", "\001f\n\t", "\xc2\x9bÛ\x9b", "\n{out}"}) {
        EXPECT_FALSE(has_controls(as_typed(text))) << as_typed(text);
        EXPECT_FALSE(ShellTemplate(as_typed(text), out_placeholder).has_placeholder());
        EXPECT_EQ(bash_output("printf %s " + as_typed(text)), text);
    }
    EXPECT_EQ(path_as_typed("-x"), "./-x");
}

std::string filled(std::string_view command, std::string_view word) {
    return ShellTemplate(command, "{}").fill({word});
}

TEST(Shell, WordsLoseTheirQuotesAndAreNotExpanded) {
    EXPECT_EQ(shell_words(R"( a 'b c'd "e\"\n" '' f\ g $HOME)"),
              (Strings{"a", "b cd", "e\"\\n", "", "f g", "$HOME"}));
    EXPECT_THROW(shell_words("a 'b"), UsageError);
}

TEST(Shell, ADoubleQuotedWordIsReadBackAsItWas) {
    for (const std::string word : {"", "plain", "a b", "it's", "\"\\", "\\$x", "#1", "a\nb"})
        EXPECT_EQ(shell_words(double_quote(word)), Strings{word});
    EXPECT_EQ(double_quote("--time=5"), "--time=5");
    EXPECT_EQ(double_quote("--comment=#1"), "\"--comment=#1\"");
}

TEST(Shell, ASimpleCommandIsAProgramWithLiteralWords) {
    for (const char* simple : {"sleep 1", "  ./run --size=3 a,b"})
        EXPECT_TRUE(is_simple_command(simple)) << simple;
    for (const char* other : {"", " ", "A=1 run", " cd x", "time run", "run *", "run $x", "a;b"})
        EXPECT_FALSE(is_simple_command(other)) << other;
}

TEST(Shell, OnlyAnAmpersandAtTheEndLeavesAJobToWaitFor) {
    for (const char* command : {"run &", "a & b &  ", "run & # note"})
        EXPECT_TRUE(ends_in_ampersand(command)) << command;
    for (const char* command : {"a && b", "run 2>&1", "echo \\&", "a & b"})
        EXPECT_FALSE(ends_in_ampersand(command)) << command;
}

TEST(Shell, ProgramsAreTheFirstWordsOfCommandsAndAnyScripts) {
    std::set<std::string_view> words;
    collect_program_words("A=1 python3 fit.py data.csv | nice gzip > out", words);
    EXPECT_EQ(words, (std::set<std::string_view>{"fit.py", "gzip", "nice", "python3"}));
}

TEST(Shell, WhatBelongsToBashIsNoPlaceholder) {
    for (const char* command : {"echo ${out}", "echo \\{out}", "sh -c 'echo ${out}'"}) {
        EXPECT_FALSE(ShellTemplate(command, out_placeholder).has_placeholder()) << command;
    }
}

TEST(Shell, APlainWordDoesNotMergeWithItsNeighbours) {
    EXPECT_EQ(bash_output(filled("x=1 xy=2; echo $x{} \"$x{}\"", "y")), "1y 1y\n");
    EXPECT_EQ(bash_output(filled("echo {}>&1", "2")), "2\n");
    EXPECT_EQ(bash_output(filled("echo {}0</dev/null", "1")), "10\n");
    EXPECT_EQ(bash_output(filled("echo $'\\x9{}'", "a")), "\ta\n");
}

TEST(Shell, OnlyPlainWordsGoWhereQuotingIsUnsafe) {
    for (const char* command : {"echo `echo {}`", "echo ${x:-{}}", "echo $(({}))", "cat <<E\n{}\nE",
                                "echo \"$(case a in a) echo {};; esac)\""}) {
        EXPECT_EQ(bash_output(filled(command, "7")), "7\n") << command;
        EXPECT_THROW(filled(command, "$(echo 7)"), UsageError) << command;
    }
}

std::string complaint_about(const auto& read) {
    try {
        read();
    } catch (const UsageError& error) {
        return error.what();
    }
    return "no complaint";
}

TEST(TaskFile, ReadsAlikeHoweverItWasSaved) {
    for (const char* content :
         {"a\nb c\n", "a\nb c", "a\r\nb c\r\n", "a\rb c\r", "a\r\r\nb c\r\r\n",
          "\357\273\277a\n\357\273\277b c\n", "#!/bin/bash\n\na\n \t\n  # note\nb c\n\n"}) {
        EXPECT_EQ(parse_task_file({"f", content}).commands.views(), (Views{"a", "b c"})) << content;
    }
}

TEST(TaskFile, WithMixedLineEndingsIsRefused) {
    EXPECT_EQ(complaint_about([] {
                  parse_task_file({"f", "a\nb\rc\n"});
              }),
              "f, line 2: a carriage return stands in mid-line; save the file with one kind of "
              "line ending");
}

TEST(TaskFile, GivesSizesToAllCommandsOrNone) {
    EXPECT_EQ(parse_task_file({"f", "a # size=2\nb # size=1e3 \n"}).sizes,
              (std::vector{2.0, 1000.0}));
    EXPECT_EQ(read_tasks({"a {} # size={}", ":::", "3", "4"}).sizes, (std::vector{3.0, 4.0}));
    EXPECT_TRUE(parse_task_file({"f", "echo 'a # size=2'\nb\n"}).sizes.empty());
    for (const char* mixed : {"a # size=2\nb\n", "a\nb # size=2\n"}) {
        EXPECT_EQ(complaint_about([&] {
                      parse_task_file({"f", mixed});
                  }),
                  "f, line 2: either every command ends in `# size=NUMBER`, or none");
    }
    EXPECT_EQ(complaint_about([] {
                  parse_task_file({"f", "a # size=2G\n"});
              }),
              "f, line 1: a size is a positive number, not '2G'");
}

TEST(TaskFile, KeepsTrueLineNumbers) {
    for (const char* content : {"a\n\n#\nb\n", "a\r\n\r\n#\r\nb", "a\r\r#\rb"}) {
        EXPECT_EQ(parse_task_file({"f", content}).origins.lines,
                  (std::vector<std::uint64_t>{1, 4}));
    }
}

TEST(TaskFile, ThatCannotMeanWhatItSaysIsRefusedWithThePlace) {
    const std::pair<std::string, std::string> cases[]{
        {"a\nb\0\n"s, "f is binary, not text: line 2"},
        {"\377\376a\0"s, "f is UTF-16"},
        {"a\nb \\\nc\n", "f, line 2: the line ends in a backslash"},
        {"a\n#DISBATCH BARRIER\n", "f, line 2: #DISBATCH"},
        {std::string(120'001, 'x'), "f, line 1: the command has 120001 bytes"}};
    for (const auto& each : cases) {
        const std::string complaint = complaint_about([&] { parse_task_file({"f", each.first}); });
        EXPECT_EQ(complaint.substr(0, each.second.size()), each.second);
    }
    EXPECT_EQ(parse_task_file({"f", "echo \\\\\n"}).commands.views(), Views{"echo \\\\"});
}

TEST(TaskFile, CanHoldAnyCommand) {
    for (const char* command :
         {"echo {out}\necho '{out}' \"{out}\" $'{out}'", "#\necho a", "echo a\\", "echo \1",
          "echo a\r", "echo {out}", "echo '\x1b\xc2\x9b'"}) {
        const auto run = [](std::string_view text) {
            return bash_output(ShellTemplate(text, out_placeholder).fill({"/a  b'c"}));
        };
        const TaskList tasks = parse_task_file({"f", as_task_line(command) + "\n"});
        ASSERT_EQ(tasks.commands.count, 1U) << command;
        EXPECT_EQ(run(std::string(tasks.commands.views()[0])), run(command)) << command;
        EXPECT_FALSE(has_controls(tasks.commands.views()[0])) << command;
    }
    EXPECT_EQ(parse_task_file({"f", as_task_line("echo \x1b # size=3")}).sizes, std::vector{3.0});
}

TEST(TaskFile, MayEndItsCommandsWithNul) {
    EXPECT_EQ(parse_task_file({"f", "# first\na\0\0b\0"s, "", RecordEnd::nul}).commands.views(),
              (Views{"# first\na", "b"}));
}

TEST(TaskFile, ThatCountsOnAnotherFarmsVariableIsToldOurs) {
    EXPECT_EQ(complaint_about([] {
                  parse_task_file({"f", "a\nb > out-${LAUNCHER_JID}.txt"});
              }),
              "f, line 2: $LAUNCHER_JID is set by TACC's launcher, and not for each task here; "
              "write $GRUPPETTO_TASK");
    const auto warnings = [](const std::string& text) {
        testing::internal::CaptureStderr();
        parse_task_file({"f", text});
        return split(testing::internal::GetCapturedStderr(), '\n').size() - 1;
    };
    EXPECT_EQ(warnings("parallel 'echo $PARALLEL_SEQ' ::: a\necho ${PARALLEL_SEQ:-1}"), 1U);
    EXPECT_EQ(warnings("LAUNCHER_JID=1; echo $LAUNCHER_JID $MY_PARALLEL_SEQ"), 0U);
}

TEST(Arguments, MakeEveryCombinationWithTheLastVaryingFastest) {
    EXPECT_EQ(read_tasks({"echo", "-n", ":::", "a", "b c", ":::", "1", "2"}).commands.views(),
              (Views{"echo -n a 1", "echo -n a 2", "echo -n 'b c' 1", "echo -n 'b c' 2"}));
    EXPECT_EQ(read_tasks({"cp {} {}.bak", ":::", "a"}).commands.views(), Views{"cp a a.bak"});
    EXPECT_EQ(read_tasks({"echo", ":::", "a", ":::"}).commands.views(), Views{});
}

TEST(Arguments, ThatMakeTooManyCommandsAreRefused) {
    Strings words{"echo"};
    for (int source = 0; source < 70; ++source) words.insert(words.end(), {":::", "a", "b"});
    EXPECT_EQ(complaint_about([&] { read_tasks(words); }),
              "the arguments make more than 50000000 commands");
}

TEST(ProgressLines, TheLastWholeOneThatMakesSenseCounts) {
    using Progress = std::tuple<double, double, std::uint32_t, std::uint32_t>;
    const auto read = [](const char* text) {
        const ProgressLine line = parse_progress(text).value();
        return Progress(line.done, line.total, line.phase.index, line.phase.count);
    };
    EXPECT_EQ(read("0.4\n"), Progress(0.4, 1, 0, 1));
    EXPECT_EQ(read(".5\n"), Progress(0.5, 1, 0, 1));
    EXPECT_EQ(read("1/100\n 40 / 100 \r\n"), Progress(40, 100, 0, 1));
    EXPECT_EQ(read("50%\n"), Progress(0.5, 1, 0, 1));
    EXPECT_EQ(read("3/10\nnearly there\n4/1"), Progress(3, 10, 0, 1));
    EXPECT_EQ(read("phase 2/3 4/10\n"), Progress(4, 10, 1, 3));
    EXPECT_EQ(read("phase 3/3\n"), Progress(0, 1, 2, 3));
    EXPECT_EQ(read("phase 4/3 0.5\n"), Progress(0.5, 1, 0, 1));
    for (const char* text : {"", "0.4", "1/0\n", "-1\n", "nan\n", "1/2/3\n", "%\n"}) {
        EXPECT_FALSE(parse_progress(text)) << text;
    }
}

TEST(Console, TheStatusNamesWhatIsLeftAndWhoIsSlow) {
    EXPECT_EQ(status_line({10, 0, 0, 1, unknown, {}}), "0/10 tasks, no baseline yet");
    EXPECT_EQ(status_line({10, 4, 1, 1, 2.5, {3}}),
              "4/10 tasks, 1 failed, 2.5 s left, slow: worker 3");
    EXPECT_EQ(status_line({10, 4, 0, 1, 2.5, {1, 2, 3, 4, 5, 6, 7, 8}}),
              "4/10 tasks, 2.5 s left, slow: worker 1 2 3 4 5 6 and 2 more");
}

TEST(Console, TheBarNeverWraps) {
    EXPECT_EQ(progress_bar({10, 5, 0, 1, 2, {}}, 40), "[#####-----] 5/10 tasks, 2.0 s left");
    for (std::size_t columns = 1; columns < 200; ++columns) {
        for (const std::uint64_t tasks : {0U, 3U, 1000U}) {
            EXPECT_LT(progress_bar({tasks, 5, 1, 1, 1e6, {1, 2}}, columns).size(), columns);
        }
    }
}

}  // namespace
}  // namespace gruppetto
