#include "wire/channel.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gruppetto {
namespace {

using namespace std::string_literals;

constexpr std::size_t frame_header_size = 3;

std::vector<Bytes> frames_of(Channel& channel, bool hold = false) {
    std::vector<Bytes> frames;
    while (auto frame = channel.next_frame(hold)) frames.push_back(std::move(*frame));
    return frames;
}

std::vector<Bytes> messages_of(Channel& channel) {
    std::vector<Bytes> messages;
    while (auto message = channel.next_message()) messages.emplace_back(message->view());
    return messages;
}

std::size_t pass(Channel& from, Channel& to, bool hold = false) {
    const std::vector<Bytes> frames = frames_of(from, hold);
    for (const Bytes& frame : frames) to.accept(frame);
    return frames.size();
}

void settle(Channel& sender, Channel& receiver, bool receiver_holds = false) {
    while (pass(sender, receiver) + pass(receiver, sender, receiver_holds) > 0) continue;
}

// One end of a conversation, with the frames that it has sent and the other has not yet read.
struct End {
    Channel channel;
    std::deque<Bytes> in_flight;
    std::vector<Bytes> sent;

    void check_bounds() const {
        std::array<std::size_t, 2> frames{};
        std::array<std::size_t, 2> bytes{};
        for (const Bytes& frame : in_flight) {
            EXPECT_LE(frame.size(), Channel::largest_frame);
            if (frame.size() == frame_header_size) continue;
            const auto lane = static_cast<unsigned char>(frame[0]);
            EXPECT_LE(++frames.at(lane), Channel::frames_in_flight);
            EXPECT_LE(bytes.at(lane) += frame.size(), Channel::bytes_in_flight);
        }
    }
};

Bytes random_message(std::mt19937& random) {
    const std::array<std::size_t, 4> sizes{random() % 3, random() % 2000,
                                           Channel::largest_frame - random() % 20,
                                           random() % (4 * Channel::largest_frame)};
    Bytes message(sizes[random() % sizes.size()], '\0');
    for (std::size_t at = 0; at < message.size(); at += 97)
        message[at] = static_cast<char>(random());
    return message;
}

TEST(Channel, MessagesOfAnySizeArriveWholeAndInOrderWithinTheBounds) {
    for (unsigned seed = 1; seed <= 100; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        std::array<End, 2> ends;
        const auto deliver = [&](std::size_t side) {
            ends[1 - side].channel.accept(ends[side].in_flight.front());
            ends[side].in_flight.pop_front();
        };
        for (int step = 0; step < 300; ++step) {
            const std::size_t side = random() % 2;
            End& end = ends[side];
            if (random() % 4 == 0) {
                end.channel.send(Lane::ordered, end.sent.emplace_back(random_message(random)));
            }
            for (Bytes& frame : frames_of(end.channel, random() % 3 == 0)) {
                end.in_flight.push_back(std::move(frame));
            }
            end.check_bounds();
            if (random() % 2 == 0 && !end.in_flight.empty()) deliver(side);
        }
        for (const std::size_t side : {0U, 1U}) {
            while (!ends[side].in_flight.empty()) deliver(side);
        }
        settle(ends[0].channel, ends[1].channel);
        EXPECT_TRUE(messages_of(ends[0].channel) == ends[1].sent);
        EXPECT_TRUE(messages_of(ends[1].channel) == ends[0].sent);
        EXPECT_EQ(ends[0].channel.backlog(), 0U);
    }
}

TEST(Channel, ASilentPeerGetsOnlyAFewFrames) {
    Channel channel;
    std::size_t frames = 0;
    for (int round = 0; round < 100; ++round) {
        channel.send(Lane::ordered, "work");
        channel.send(Lane::urgent, "beat");
        frames += frames_of(channel).size();
    }
    EXPECT_EQ(frames, 2 * Channel::frames_in_flight);
    EXPECT_EQ(channel.backlog(), (100 - Channel::frames_in_flight) * 4);
}

TEST(Channel, APulseOvertakesALargeMessage) {
    Channel sender;
    Channel receiver;
    sender.send(Lane::ordered, Bytes(1'000'000, 'x'));
    pass(sender, receiver);
    sender.send(Lane::urgent, "beat");
    pass(sender, receiver);
    EXPECT_EQ(messages_of(receiver), std::vector<Bytes>{"beat"});
    EXPECT_GT(receiver.arriving(), 0U);
}

TEST(Channel, HoldingStopsOrderedMessagesButNotPulses) {
    Channel sender;
    Channel receiver;
    const Bytes large(1'000'000, 'x');
    sender.send(Lane::ordered, large);
    for (int beat = 0; beat < 50; ++beat) {
        sender.send(Lane::urgent, "beat");
        settle(sender, receiver, true);
    }
    EXPECT_EQ(messages_of(receiver), std::vector<Bytes>(50, "beat"));
    EXPECT_GE(sender.backlog(), large.size() - Channel::bytes_in_flight);
    settle(sender, receiver);
    EXPECT_TRUE(messages_of(receiver) == std::vector{large});
}

TEST(Channel, AWidenedOneSendsMoreAheadButNoMoreFrames) {
    const auto frames_ahead = [](Channel& sender) {
        sender.send(Lane::ordered, Bytes(1'000'000, 'x'));
        std::size_t frames = 0;
        while (sender.next_frame(false)) ++frames;
        return frames;
    };
    Channel narrow;
    Channel wide;
    wide.widen();
    EXPECT_EQ(frames_ahead(narrow), 2U);
    EXPECT_EQ(frames_ahead(wide), Channel::frames_in_flight);
}

TEST(Channel, RefusesMalformedFrames) {
    for (const Bytes& frame : {""s, "\2\0\0"s, "\0\1\0"s, "\0\0\0\0\0\0\0\5\0\0\0abc"s}) {
        EXPECT_THROW(Channel().accept(frame), DecodeError);
    }
}

}  // namespace
}  // namespace gruppetto
