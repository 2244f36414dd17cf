// Values as the record reads them, without their program.
#include "record/kept_values.hpp"

#include <gtest/gtest.h>

#include "record/value_text.hpp"
#include "record_fixture.hpp"

namespace gruppetto::kept {

template <class... Number>
Bytes raw(Number... numbers) {
    Bytes bytes;
    (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
    return bytes;
}

std::string shown(std::string_view type, const Bytes& bytes) {
    return brief_value(parse_layout(type).value(), bytes);
}

TEST(ValueLayouts, AValueIsShownBriefly) {
    EXPECT_EQ(shown("{n:i1,_1,x:f4,u2,b4,z16}",
                    raw('\xFE', 'p', 0.1F, std::uint16_t{65535}, 2, 1.0, -2.0)),
              "{n: -2, x: 0.1, 65535, true, 1-2i}");
    EXPECT_EQ(shown("(2,~)i4", raw(1, 4, 2, 5, 3, 6)), "2x3 [1, 2, 3, 4, 5, 6]");
    EXPECT_EQ(shown("{[4]c,?i4,<c,o*>,[*]c}",
                    raw('a', '\0', 'x', 'x', false, 1L, 1L, 'o', 2L) + "\n\x1b"),
              "{\"a\", none, ?, \"\\n\\x1b\"}");
    EXPECT_EQ(shown("[*]u1", raw(1000L) + Bytes(10, '\1')),
              "[1, 1, 1, 1, 1, 1, 1, 1, 1, ... of 1000]");
    EXPECT_EQ(shown("{i4,i4}", raw(1)), "{1, ...");
    EXPECT_LT(shown("[9][9][9]i4", Bytes(4 * 729, 'x')).size(), 250);
}

TEST(ValueLayouts, ATextThatIsIllFormedOrBoundlessIsRefused) {
    for (const char* text : {"", "i3", "f8f8", "{x:f8,x:f8}", "{1:f8,f8}", "{a/b:f8}", "{f8",
                             "[]f8", "[*]{}", "[3][~]f8", "[~,~]f8", "[0,~]f8", "[~][*]c", "?4f4",
                             "[99999999,99999999]f8", "o99999999999999999999"})
        EXPECT_FALSE(parse_layout(text)) << text;
    EXPECT_FALSE(parse_layout(std::string(100'000, '?') + "f8"));
}

TEST(ValueLayouts, BytesMustBeExactlyOneValue) {
    const ValueLayout matrix = parse_layout("(*,*)u1").value();
    EXPECT_TRUE(is_value_of(matrix, raw(2L, 1L, 2L, 'a', 'b')));
    EXPECT_FALSE(is_value_of(matrix, raw(2L, 1L, 2L, 'a')));
    EXPECT_FALSE(is_value_of(matrix, raw(2L, 1L, 2L, 'a', 'b', 'c')));
    EXPECT_FALSE(is_value_of(matrix, raw(2L, 1L, 3L, 'a', 'b')));
    EXPECT_FALSE(is_value_of(matrix, raw(1L << 32, 1L << 32, 0L)));
    EXPECT_FALSE(is_value_of(parse_layout("<c,c>").value(), raw(2L, 'a')));
}

// Inputs and results are single characters.
class KeptRows : public Record {
protected:
    KeptRows() {
        start_session();
        add_tasks(1, 6);
    }

    void keep(TaskNumber first, std::string_view inputs, std::string_view type = "c") {
        add(InputsKept{{first, inputs.size()}, "work", type, "c", 1, 1, inputs});
    }
    void win(TaskRange tasks, std::string_view results) {
        AttemptEnded ended = attempt({});
        ended.attempt.tasks = tasks;
        ended.results = results;
        add(ended);
    }

    std::string rows() const {
        const History read = history();
        const KeptValues values(read);
        std::string text;
        for (const KeptKernel& kernel : values.kernels()) {
            for (const auto* batches : {&kernel.with_result, &kernel.without_result}) {
                values.visit(kernel, *batches, [&](TaskNumber task, auto input, auto result) {
                    text.append(std::to_string(task)).append(input).append(result) += ' ';
                });
                text += "| ";
            }
        }
        return text + join(values.complaints(), "");
    }
};

TEST_F(KeptRows, TheyAreInOrderOfTasksAndTheLatestResultCounts) {
    keep(4, "de");
    win({4, 2}, "DE");
    keep(1, "abc");
    win({1, 3}, "ABC");
    add(TasksRequeued{{{2, 1}, {5, 1}}});
    keep(2, "b");
    win({2, 1}, "X");
    keep(6, "f");
    add(attempt({.task = 6, .outcome = Outcome::failed}));
    EXPECT_EQ(rows(), "1aA 2bX 3cC 4dD | 6f | ");
}

TEST_F(KeptRows, WhatDoesNotFitIsLeftOutAndCounted) {
    keep(1, "abc");
    win({1, 3}, "AB");
    keep(4, "d", "i4");
    win({4, 1}, "D");
    add(InputsKept{{UINT64_MAX - 1, 5}, "work", "c", "c", 1, 1, "vwxyz"});
    const std::string complaint =
        "run.h5 lacks 1 value of work: too large, or not of the journalled type";
    EXPECT_EQ(rows(), "1aA 2bB | 3c | | | " + complaint + complaint);
}

}  // namespace gruppetto::kept
