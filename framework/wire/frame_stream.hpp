// Frames over a stream of bytes that may break and be made again. No I/O.
//
// Each frame follows the number of frames that its sender has received, and its length. A frame is
// kept until it is confirmed in that way, so a new connection goes on where the last one broke.
#pragma once

#include <deque>
#include <functional>

#include "base/bytes.hpp"

namespace gruppetto {

class FrameStream {
public:
    void send(Bytes frame) { unconfirmed_.push_back(std::move(frame)); }
    // Appends what has not yet gone into this connection.
    void take_output(Bytes& output);

    // These two throw DecodeError.
    void accept(std::string_view bytes, const std::function<void(Bytes frame)>& deliver);
    // For a new connection, whose other end has received so many frames.
    void resume(std::uint64_t received_by_peer);

    std::uint64_t received() const { return received_; }

private:
    void confirm(std::uint64_t received_by_peer);

    std::deque<Bytes> unconfirmed_;
    std::size_t written_ = 0;  // of those
    std::uint64_t confirmed_ = 0;
    std::uint64_t received_ = 0;
    // What has arrived of the next frame.
    Bytes header_;
    Bytes frame_;
};

}  // namespace gruppetto
