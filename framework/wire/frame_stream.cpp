#include "wire/frame_stream.hpp"

#include "wire/channel.hpp"

namespace gruppetto {

Bytes FrameStream::take_output() {
    Bytes output;
    for (; has_output(); ++written_) Encoder{output}(received_, unconfirmed_[written_]);
    return output;
}

void FrameStream::accept(std::string_view bytes, const std::function<void(Bytes)>& deliver) {
    constexpr std::size_t frame_header = sizeof(std::uint64_t) + sizeof(std::uint32_t);
    // A channel's credits keep a peer that reads far below this.
    constexpr std::size_t most_unconfirmed = 32 * Channel::frames_in_flight;

    input_.append(bytes);
    std::string_view rest = input_;
    while (rest.size() >= frame_header) {
        std::uint64_t received_by_peer = 0;
        std::uint32_t size = 0;
        Decoder{rest}(received_by_peer, size);
        if (size > Channel::largest_frame) throw DecodeError("a frame is too large");
        if (rest.size() < frame_header + size) break;
        confirm(received_by_peer);
        if (unconfirmed_.size() > most_unconfirmed) throw DecodeError("it does not read");
        ++received_;
        deliver(Bytes(rest.substr(frame_header, size)));
        rest.remove_prefix(frame_header + size);
    }
    input_.erase(0, input_.size() - rest.size());
}

void FrameStream::resume(std::uint64_t received_by_peer) {
    confirm(received_by_peer);
    written_ = 0;
    input_.clear();
}

void FrameStream::confirm(std::uint64_t received_by_peer) {
    if (received_by_peer < confirmed_ || received_by_peer - confirmed_ > written_)
        throw DecodeError("it confirms frames that were not sent");
    for (; confirmed_ < received_by_peer; ++confirmed_, --written_) unconfirmed_.pop_front();
}

}  // namespace gruppetto
