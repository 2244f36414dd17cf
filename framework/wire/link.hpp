#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "base/bytes.hpp"

namespace gruppetto {

struct Frame {
    int peer = 0;
    Bytes bytes;
};

// Carries frames in order between ranks. No call waits for a peer.
class Link {
public:
    virtual ~Link() = default;
    virtual void send(Frame frame) = 0;
    virtual std::optional<Frame> receive() = 0;
};

// The ends for rank 0 and rank 1, where both are threads of one process.
std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> make_local_links();

}  // namespace gruppetto
