#include "wire/near_link.hpp"

#include <gtest/gtest.h>

#include "wire/wire.hpp"

namespace gruppetto {
namespace {

class NearLinks : public testing::Test {
protected:
    void SetUp() override { ASSERT_EQ(agent->receive().value().kind, Frame::Kind::joined); }

    Fd memory = make_near_link_memory();
    std::unique_ptr<Link> master = make_masters_near_link(memory);
    std::unique_ptr<Link> agent = make_agents_near_link(memory);
};

TEST_F(NearLinks, FramesArriveWholeAndInOrderThoughTheyWrapAroundAndOverfillTheRing) {
    constexpr std::size_t frames = 100;
    const auto content = [](std::size_t number) {
        Bytes bytes(Channel::largest_frame - number * 601, '\0');
        for (std::size_t at = 0; at < bytes.size(); ++at)
            bytes[at] = static_cast<char>(at % 251 + number);
        return bytes;
    };
    for (std::size_t number = 0; number < frames; ++number) agent->send({0, content(number)});
    for (std::size_t number = 0; number < frames; ++number) {
        EXPECT_FALSE(agent->receive());
        const Frame frame = master->receive().value();
        EXPECT_EQ(frame.peer, near_peer);
        EXPECT_TRUE(frame.bytes == content(number)) << number;
    }
    EXPECT_FALSE(master->receive());
}

TEST_F(NearLinks, AnAgentThatIsDroppedGetsTheLastFrameFirst) {
    master->send({near_peer, "last"});
    master->drop(near_peer);
    EXPECT_EQ(agent->receive().value().bytes, "last");
    EXPECT_EQ(agent->receive().value().kind, Frame::Kind::left);
    EXPECT_FALSE(agent->receive());
}

}  // namespace
}  // namespace gruppetto
