#include "wire/wire.hpp"

namespace gruppetto {

void Wire::send(int peer, Lane lane, Bytes message, Tail tail) {
    channels_[peer].send(lane, std::move(message), std::move(tail));
    touched_.insert(peer);
}

void Wire::flush() {
    for (const int peer : touched_) {
        Channel& channel = channels_[peer];
        while (auto frame = channel.next_frame(held_)) {
            transferring_ = transferring_ || channel.backlog() > 0;
            link_->send({peer, std::move(*frame)});
        }
    }
    touched_.clear();
}

bool Wire::exchange(const Handler& handle) {
    constexpr int most_frames = 256;  // the caller has other duties
    for (int frames = 0; frames < most_frames; ++frames) {
        const auto frame = link_->receive();
        if (!frame) break;
        Channel& channel = channels_[frame->peer];
        channel.accept(frame->bytes);
        touched_.insert(frame->peer);
        transferring_ = transferring_ || channel.mid_message();
        while (auto message = channel.next_message()) handle(frame->peer, *message);
        flush();
    }
    flush();
    return std::exchange(transferring_, false);
}

void Wire::hold(bool held) {
    if (held_ && !held) {
        for (const auto& [peer, channel] : channels_) touched_.insert(peer);
    }
    held_ = held;
}

}  // namespace gruppetto
