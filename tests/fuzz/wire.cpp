// The input is decoded as a message in each direction, cut into frames for a busy channel, and read
// as what arrives over TCP.
#include "fuzz.hpp"
#include "wire/frame_stream.hpp"
#include "wire/protocol.hpp"

namespace gruppetto {
namespace {

template <class Decoded>
void read(std::string_view bytes) {
    Bytes again;
    try {
        again = encode(decode<Decoded>(bytes));
    } catch (const DecodeError&) {
        return;
    }
    require(again.size() == bytes.size(), "a decoder uses all of its input");
    require(encode(decode<Decoded>(again)) == again, "an encoded message decodes to itself");
}

void read_both_ways(std::string_view bytes) {
    read<AgentMessage>(bytes);
    read<MasterMessage>(bytes);
}

// Each piece follows a byte that gives its length, and whether the connection breaks after it.
void feed_stream(std::string_view input) try {
    FrameStream stream;
    while (!input.empty()) {
        const auto control = static_cast<unsigned char>(input.front());
        const std::string_view piece = input.substr(1, control / 2U);
        input.remove_prefix(1 + piece.size());
        stream.send("beat");
        Bytes output;
        stream.take_output(output);
        stream.accept(piece, [](const Bytes& frame) {
            require(frame.size() <= Channel::largest_frame, "frames are bounded");
        });
        if (control % 2 == 1) stream.resume(piece.size());
    }
} catch (const DecodeError&) {
    return;
}

// Each frame follows a byte that gives its length, and whether the channel is held.
void feed_channel(std::string_view input) {
    Channel channel;
    channel.send(Lane::ordered, Bytes(3 * Channel::largest_frame, 'x'));
    while (!input.empty()) {
        const auto control = static_cast<unsigned char>(input.front());
        const std::string_view frame = input.substr(1, control / 2U);
        input.remove_prefix(1 + frame.size());
        channel.send(Lane::urgent, "beat");
        while (const auto sent = channel.next_frame(control % 2 == 1)) {
            require(sent->size() <= Channel::largest_frame, "frames are bounded");
        }
        try {
            channel.accept(frame);
        } catch (const DecodeError&) {
            return;
        }
        while (const auto message = channel.next_message()) read_both_ways(message->view());
    }
}

}  // namespace

void fuzz(std::string_view input) {
    read_both_ways(input);
    feed_channel(input);
    feed_stream(input);
}

}  // namespace gruppetto
