#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "base/bytes.hpp"

namespace gruppetto {

struct Frame {
    enum class Kind : std::uint8_t {
        data,
        joined,   // the peer is a new one, which knows nothing of earlier frames
        left,     // the link has given the peer up, and the bytes say why
        refused,  // likewise, and it is no use to try again
    };

    int peer = 0;
    Bytes bytes;
    Kind kind = Kind::data;
};

// Carries frames in order between the master and agents. No call waits for a peer.
class Link {
public:
    virtual ~Link() = default;
    virtual void send(Frame frame) = 0;
    virtual std::optional<Frame> receive() = 0;
    // No more frames are to go to or come from the peer.
    virtual void drop(int /*peer*/) {}
    // Whether what is on its way to one peer takes nothing from the others.
    virtual bool keeps_peers_apart() const { return false; }
    // Whether a send to a dead peer can cost the whole link, and whether that has happened.
    virtual bool is_fragile() const { return false; }
    virtual bool has_failed() const { return false; }
    // Due before what it runs on is shut down.
    virtual void close() {}
};

// The ends for rank 0 and rank 1, where both are threads of one process.
std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> make_local_links();

}  // namespace gruppetto
