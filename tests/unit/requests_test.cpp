#include "record/requests.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

namespace gruppetto {
namespace {

TEST(Requests, AnyChangedOrMissingByteIsNoticed) {
    const Bytes whole = seal_request(CancelTasks{{"a", "17"}}, "id");
    EXPECT_EQ(std::get<CancelTasks>(unseal_request(whole, "id")).words.at(1), "17");
    EXPECT_THROW(unseal_request(whole, "another id"), DecodeError);
    for (std::size_t at = 0; at < whole.size(); ++at) {
        Bytes spoilt = whole;
        spoilt[at] = static_cast<char>(spoilt[at] ^ 1);
        EXPECT_THROW(unseal_request(spoilt, "id"), DecodeError) << at;
        EXPECT_THROW(unseal_request(whole.substr(0, at), "id"), DecodeError) << at;
    }
}

TEST(Requests, AnAdditionThatIsCutShortLeavesTheEarlierOnes) {
    const Bytes first = seal_addition({1, {"/first", {}}});
    const Bytes both = first + seal_addition({2, {"/second", {}}});
    EXPECT_EQ(unseal_additions(both).at(1).request.directory, "/second");
    for (std::size_t size = 0; size < both.size(); ++size)
        EXPECT_EQ(unseal_additions(both.substr(0, size)).size(), size < first.size() ? 0U : 1U);
}

TEST(TaskSets, AgreeWithASetOfNumbers) {
    EXPECT_TRUE(rc::check([] {
        const auto small = rc::gen::inRange<TaskNumber>(1, 40);
        const auto numbers = *rc::gen::container<std::vector<TaskNumber>>(small);
        const std::set<TaskNumber> plain(numbers.begin(), numbers.end());
        const TaskSet set(numbers);
        const TaskRange range{*small, *small};
        std::vector<TaskRange> rest;
        for (TaskNumber task = range.first; task < range.end(); ++task) {
            RC_ASSERT(set.contains(task) == plain.contains(task));
            if (!plain.contains(task)) append_task(rest, task);
        }
        RC_ASSERT(count_tasks(set.ranges()) == plain.size());
        RC_ASSERT(set.overlaps(range) == (count_tasks(rest) < range.count));
        RC_ASSERT(std::ranges::equal(set.rest_of(range), rest));
    }));
}

}  // namespace
}  // namespace gruppetto
