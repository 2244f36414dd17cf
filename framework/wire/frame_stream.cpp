#include "wire/frame_stream.hpp"

#include <utility>

#include "wire/channel.hpp"

namespace gruppetto {

void FrameStream::take_output(Bytes& output) {
    for (; written_ < unconfirmed_.size(); ++written_)
        Encoder{output}(received_, unconfirmed_[written_]);
}

void FrameStream::accept(std::string_view bytes, const std::function<void(Bytes)>& deliver) {
    constexpr std::size_t prefix_size = sizeof(std::uint64_t) + sizeof(std::uint32_t);
    // A channel's credits keep a peer that reads far below this.
    constexpr std::size_t most_unconfirmed = 32 * Channel::frames_in_flight;

    const auto fill = [&](Bytes& part, std::size_t size) {
        part.reserve(size);
        const std::string_view piece = bytes.substr(0, size - part.size());
        bytes.remove_prefix(piece.size());
        return part.append(piece).size() == size;
    };
    while (fill(header_, prefix_size)) {
        std::uint64_t received_by_peer = 0;
        std::uint32_t size = 0;
        Decoder{header_}(received_by_peer, size);
        if (size > Channel::largest_frame) throw DecodeError("a frame is too large");
        if (!fill(frame_, size)) return;
        confirm(received_by_peer);
        if (unconfirmed_.size() > most_unconfirmed) throw DecodeError("it does not read");
        ++received_;
        header_.clear();
        deliver(std::exchange(frame_, {}));
    }
}

void FrameStream::resume(std::uint64_t received_by_peer) {
    confirm(received_by_peer);
    written_ = 0;
    header_.clear();
    frame_.clear();
}

void FrameStream::confirm(std::uint64_t received_by_peer) {
    if (received_by_peer < confirmed_ || received_by_peer - confirmed_ > written_)
        throw DecodeError("it confirms frames that were not sent");
    for (; confirmed_ < received_by_peer; ++confirmed_, --written_) unconfirmed_.pop_front();
}

}  // namespace gruppetto
